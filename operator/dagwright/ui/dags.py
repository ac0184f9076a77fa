"""The list of Dags, and the tabs that compare a Dag's runs."""

import time
from typing import Any

from aiohttp import web

from dagwright.api.dags import DagState, ListDags
from dagwright.api.runs import GetDurations, GetGrid
from dagwright.resources.status import Phase
from dagwright.ui.dag_tabs import DagTabs
from dagwright.ui.duration_charts import charts_of
from dagwright.ui.run_list import run_filters
from dagwright.ui.visits import PAGE_SIZE, Visit

_RUNS_IN_GRID, _ROWS_IN_GRID = 25, 50
_RUNS_IN_CHART, _CHARTS = 40, 25


async def dags(visit: Visit) -> web.Response:
    state = visit.choice("state", DagState)
    filters: dict[str, Any] = {"search": visit.text("search") or "", "tag": visit.text("tag"), "state": state}
    page = await visit.client.call(ListDags(**filters, recent=True, offset=visit.offset, limit=PAGE_SIZE))
    return visit.render("dags.html", page=page, state=state, states=list(DagState))


async def grid(visit: Visit) -> web.Response:
    tabs = await DagTabs.open(visit)
    found = await visit.client.call(GetGrid(**_table(tabs), limit=_RUNS_IN_GRID, rows=_ROWS_IN_GRID))
    seconds = [(run.finished_at or time.time()) - run.started_at if run.started_at else 0 for run in found.runs]
    shares = [max(0, took) / max(*seconds, 1e-3) for took in seconds]
    return await tabs.render("dag.html", grid=found, shares=shares, rows_in_grid=_ROWS_IN_GRID, phases=list(Phase))


async def durations(visit: Visit) -> web.Response:
    tabs = await DagTabs.open(visit)
    found = await visit.client.call(GetDurations(**_table(tabs), limit=_RUNS_IN_CHART, rows=_CHARTS))
    return await tabs.render(
        "dag_durations.html", page=found, charts=charts_of(found), rows=_CHARTS, phases=list(Phase)
    )


def _table(tabs: DagTabs) -> dict[str, Any]:
    visit = tabs.visit
    return {"dag": tabs.name, "task": visit.text("task") or "", "first_row": visit.offset, **run_filters(visit)}
