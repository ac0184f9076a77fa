"""The tabs of one run."""

import asyncio
import time
from typing import Any

from aiohttp import web

from dagwright.api.runs import RunRow
from dagwright.api.tasks import GetTimeline
from dagwright.resources.status import State
from dagwright.ui.graphs import draw
from dagwright.ui.timelines import chart
from dagwright.ui.visits import PAGE_SIZE, Visit
from dagwright.ui.xcoms import listing

_MOST_FAILURES = 3
_MOST_APPROVALS = 3


async def graph(visit: Visit) -> web.Response:
    detail = await visit.client.run(visit.required("run"))
    failed = [task for task in detail.tasks if task.counts.get(State.FAILED)]
    approvals = [task for task in detail.tasks if task.kind == "approval" and task.counts.get(State.WAITING)]
    return await _tab(
        visit,
        "graph.html",
        detail.run,
        drawing=draw(detail.tasks, set(visit.request.query.getall("open", ())), visit.text("focus"), visit.text("at")),
        failed=failed[:_MOST_FAILURES],
        more_failed=len(failed) - _MOST_FAILURES,
        approvals=approvals[:_MOST_APPROVALS],
    )


async def timeline(visit: Visit) -> web.Response:
    ref = visit.required("run")
    run, page = await asyncio.gather(
        visit.client.run_row(ref), visit.client.call(GetTimeline(run=ref, offset=visit.offset, limit=PAGE_SIZE))
    )
    return await _tab(visit, "timeline.html", run, chart=chart(page.rows, time.time()), total=page.total)


async def instances(visit: Visit) -> web.Response:
    ref, state = visit.required("run"), visit.choice("state", State)
    run, page = await asyncio.gather(
        visit.client.run_row(ref),
        visit.client.instances(ref, visit.text("task"), [state] if state else [], visit.offset, PAGE_SIZE),
    )
    return await _tab(visit, "instances.html", run, page=page, state=state)


async def xcoms(visit: Visit) -> web.Response:
    run = await visit.client.run_row(visit.required("run"))
    return await _tab(visit, "run_xcoms.html", run, **await listing(visit))


async def details(visit: Visit) -> web.Response:
    detail = await visit.client.run(visit.required("run"))
    return await _tab(visit, "details.html", detail.run, params=detail.params, actions=detail.actions)


async def _tab(visit: Visit, template: str, run: RunRow, **values: Any) -> web.Response:
    suspended = not run.removed and await visit.client.is_suspended(run.ref)
    return visit.render(template, run=run, suspended=suspended, rights=await visit.rights(), **values)
