"""The list of a namespace's runs."""

from typing import Any

from aiohttp import web

from dagwright.api.runs import ListRuns
from dagwright.resources.status import Phase
from dagwright.ui.visits import Visit


async def runs(visit: Visit) -> web.Response:
    query = ListRuns(
        dag=visit.text("dag"),
        search=visit.text("search") or "",
        tag=visit.text("tag"),
        version=visit.text("version"),
        needs_approval=bool(visit.text("approval")),
        **run_filters(visit),
    )
    page = await visit.client.call(query)
    if query.dag and not query.search and page.matching_dags == 0:  # It may be a part of a name.
        page = await visit.client.call(query.model_copy(update={"dag": None, "search": query.dag}))
    return visit.render("runs.html", page=page, phase=query.phase, phases=list(Phase))


def run_filters(visit: Visit) -> dict[str, Any]:
    """The fields of `RunsInRange`, from the address."""
    dates = {name: visit.text(name) for name in ("start", "end")}
    return dates | {"phase": visit.choice("phase", Phase), "before": visit.number("before")}
