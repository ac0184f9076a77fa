"""One instance of a task, and its logs."""

from dataclasses import asdict

from aiohttp import web

from dagwright.api.artifacts import ListArtifacts
from dagwright.api.errors import ClientError
from dagwright.core.records import UNMAPPED
from dagwright.runtime.references import ID_PREFIX
from dagwright.ui.actions import for_buttons
from dagwright.ui.visits import Visit

_ARTIFACTS_SHOWN = 20
_TAIL_BYTES = 128 * 1024


async def task(visit: Visit) -> web.Response:
    ref, name = visit.required("run"), visit.required("task")
    detail = await visit.client.task(ref, name, visit.number("index", UNMAPPED), visit.text("attempt"))
    if detail.instance.map_index != UNMAPPED and visit.text("index") is None:
        # Pins the index in the address. Otherwise a refresh could switch the page to another instance.
        raise web.HTTPFound(visit.here(index=detail.instance.map_index, notice=visit.text("notice")))
    stored = None
    if detail.xcoms.next or any(ID_PREFIX in (xcom.text or "") or xcom.cut for xcom in detail.xcoms.xcoms):
        query = ListArtifacts(
            run=detail.run.exact, task=name, map_index=detail.instance.map_index, limit=_ARTIFACTS_SHOWN
        )
        stored = await visit.client.call(query)
    return visit.render("task.html", detail=detail, stored=stored, **await for_buttons(visit, detail.run))


async def log_chunk(visit: Visit) -> web.Response:
    """A part of a log as JSON: from `offset`, or without one the log's last part."""
    offset = visit.number("offset")
    chunk = await visit.client.log(
        visit.required("run"), visit.required("attempt"), -_TAIL_BYTES if offset is None else offset
    )
    return web.json_response(asdict(chunk))


async def whole_log(visit: Visit) -> web.StreamResponse:
    run, attempt = visit.required("run"), visit.required("attempt")
    chunk = await visit.client.log(run, attempt)
    response = web.StreamResponse(headers={"Content-Type": "text/plain; charset=utf-8"})
    await response.prepare(visit.request)
    await response.write(chunk.text.encode())
    try:
        while chunk.more:
            chunk = await visit.client.log(run, attempt, chunk.offset)
            await response.write(chunk.text.encode())
    except ClientError as error:
        await response.write(f"\n[dagwright: the rest could not be read. {error}]\n".encode())
    return response
