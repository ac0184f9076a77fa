"""The tabs of one run."""

import asyncio
import time
from typing import Any

from aiohttp import web

from dagwright.api.artifacts import ListArtifacts
from dagwright.api.attention import GetAttention
from dagwright.api.runs import RunRow
from dagwright.api.tasks import GetRunDetail, GetTimeline, ListInstances, TimelineOrder
from dagwright.resources.status import State
from dagwright.ui.actions import for_buttons
from dagwright.ui.graphs import draw
from dagwright.ui.timelines import chart
from dagwright.ui.visits import PAGE_SIZE, Visit
from dagwright.ui.xcoms import listing


async def graph(visit: Visit) -> web.Response:
    ref = visit.required("run")
    detail, attention = await asyncio.gather(visit.client.run(ref), visit.client.call(GetAttention(run=ref)))
    drawing = draw(detail.tasks, set(visit.request.query.getall("open", ())), visit.text("focus"), visit.text("at"))
    return await _tab(visit, "graph.html", detail.run, drawing=drawing, attention=attention)


async def timeline(visit: Visit) -> web.Response:
    ref, order = visit.required("run"), visit.choice("sort", TimelineOrder) or TimelineOrder.START
    query = GetTimeline(run=ref, order=order, offset=visit.offset, limit=PAGE_SIZE)
    run, page = await asyncio.gather(visit.client.run_row(ref), visit.client.call(query))
    return await _tab(visit, "timeline.html", run, chart=chart(page, time.time()), total=page.total, order=order)


async def instances(visit: Visit) -> web.Response:
    """In the address, `task` is a part of a name, and `only` a whole one."""
    ref, state = visit.required("run"), visit.choice("state", State)
    query = ListInstances(
        run=ref,
        task=visit.text("only"),
        search=visit.text("task"),
        states=(state,) if state else (),
        reason=visit.text("reason"),
        items=True,
        offset=visit.offset,
        limit=PAGE_SIZE,
    )
    run, page = await asyncio.gather(visit.client.run_row(ref), visit.client.call(query))
    return await _tab(visit, "instances.html", run, page=page, state=state)


async def xcoms(visit: Visit) -> web.Response:
    run = await visit.client.run_row(visit.required("run"))
    return await _tab(visit, "run_xcoms.html", run, **await listing(visit))


async def artifacts(visit: Visit) -> web.Response:
    query = ListArtifacts(run=visit.required("run"), task=visit.text("task"), offset=visit.offset, limit=PAGE_SIZE)
    run, page = await asyncio.gather(visit.client.run_row(query.run), visit.client.call(query))
    return await _tab(visit, "run_artifacts.html", run, page=page)


async def details(visit: Visit) -> web.Response:
    detail = await visit.client.call(GetRunDetail(run=visit.required("run"), tasks=False))
    return await _tab(visit, "details.html", detail.run, detail=detail)


async def _tab(visit: Visit, template: str, run: RunRow, **values: Any) -> web.Response:
    return visit.render(template, **await for_buttons(visit, run), **values)
