"""The history of `dagwright run` on this machine. It can be read, and not acted on."""

import asyncio
import json
from typing import Any, NoReturn, Self, cast

from pydantic import ValidationError

from dagwright.client.base import Client, View
from dagwright.client.errors import MissingError, RefusedError, UnavailableError
from dagwright.client.views import DagDetail, DagRow, PoolRow, Request, Rights
from dagwright.core.records import RunRecord
from dagwright.core.versions import stored_spec
from dagwright.resources.dagrun import ActionType, Seen
from dagwright.resources.problems import InvalidError, problems_of, suggestion
from dagwright.store.database import UNAVAILABLE, Database
from dagwright.store.history.questions import ask
from dagwright.store.history.views import NotFoundError, StoredDag
from dagwright.store.queries import first
from dagwright.store.tables import runs


class LocalClient(Client):
    is_local = True

    def __init__(self, database: Database, namespace: str = "default") -> None:
        self.namespace = namespace
        self._database = database

    @classmethod
    def of_newest_run(cls, database: Database) -> Self:
        """A client for the namespace of the newest local run, since local history has no kubeconfig to name one."""
        newest = first(database, RunRecord, order=[runs.c.id.desc()])
        return cls(database, newest.namespace) if newest else cls(database)

    def within(self, namespace: str) -> Self:
        return type(self)(self._database, namespace)

    async def close(self) -> None:
        self._database.close()

    async def ask(self, answer: type[View], question: str, **arguments: Any) -> View:
        try:
            return cast(View, await asyncio.to_thread(ask, self._database, self.namespace, question, arguments))
        except NotFoundError as error:
            raise MissingError(str(error)) from None
        except ValidationError as error:
            raise RefusedError(str(InvalidError(problems_of(error)))) from None
        except UNAVAILABLE as error:
            raise UnavailableError(f"The local history cannot be read: {error}") from None

    async def all_dags(self) -> list[DagRow]:
        return [_row(stored) for stored in await self.ask(list[StoredDag], "stored_dags")]

    async def dag_row(self, name: str) -> DagRow:
        return (await self._stored(name))[0]

    async def dag(self, name: str) -> DagDetail:
        row, spec = await self._stored(name)
        return DagDetail(row, stored_spec(spec) if spec else None)

    async def _stored(self, name: str) -> tuple[DagRow, str | None]:
        found = [(_row(stored), stored.spec) for stored in await self.ask(list[StoredDag], "stored_dags")]
        for row, spec in sorted(found, key=lambda each: each[0].name != name):
            if name in (row.name, row.dag_id):
                return row, spec
        raise MissingError(f'No Dag "{name}" has run here.{suggestion(name, [row.name for row, _ in found])}')

    async def pools(self) -> list[PoolRow]:
        """Always empty, since a local run's pools end with it."""
        return []

    async def rights(self) -> Rights:
        return Rights()

    async def dag_run(self, run: str) -> None:
        return None

    async def trigger(
        self, dag: str, params: dict[str, Any], name: str | None = None, logical_date: str | None = None
    ) -> str:
        _read_only()

    async def act(self, run: str, action: ActionType, request: Request) -> str:
        _read_only()

    async def cancel(self, run: str, seen: Seen | None = None) -> None:
        _read_only()

    async def suspend_run(self, run: str, suspend: bool, seen: Seen | None = None) -> None:
        _read_only()

    async def suspend_dag(self, dag: str, suspend: bool) -> None:
        _read_only()


def _row(stored: StoredDag) -> DagRow:
    return DagRow.of_spec(stored.name, json.loads(stored.spec or "{}"))


def _read_only() -> NoReturn:
    raise RefusedError("Local history can only be read. Use `dagwright run` to run the Dag again")
