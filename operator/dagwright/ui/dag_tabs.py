"""What the tabs of a Dag share: finding the Dag, which may have been deleted, and the frame around each tab."""

from dataclasses import dataclass
from typing import Any, Self

from aiohttp import web

from dagwright.api.dags import DagRow
from dagwright.api.errors import MissingError
from dagwright.ui.visits import Visit


@dataclass(frozen=True)
class DagTabs:
    visit: Visit
    name: str
    dag: DagRow | None
    """None if only its history is left."""

    @classmethod
    async def open(cls, visit: Visit) -> Self:
        asked = visit.required("dag")
        try:
            dag = await visit.client.dag(asked, spec=False)
        except MissingError:
            if not (asked and (runs := (await visit.client.runs(asked, limit=1)).runs)):
                raise MissingError(f'There is no Dag "{asked}" in the namespace {visit.client.namespace}.') from None
            return cls(visit, runs[0].dag, None)
        return cls(visit, dag.name, dag)

    async def render(self, template: str, **values: Any) -> web.Response:
        return self.visit.render(template, name=self.name, dag=self.dag, rights=await self.visit.rights(), **values)
