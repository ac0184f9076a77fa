"""The UI's routes, and the server that offers them on loopback behind `guard`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from dagwright.client.base import Client
from dagwright.client.errors import ClientError, ForbiddenError, MissingError, RefusedError
from dagwright.ui import actions, dags, runs, tasks, xcoms
from dagwright.ui.guard import LOOPBACK, guard
from dagwright.ui.visits import Page, Site, Visit, compile_templates

_READING: dict[str, Page] = {
    "": dags.dags,
    "dag": dags.grid,
    "trigger": dags.trigger_form,
    "pools": dags.pools,
    "runs": runs.runs,
    "run": runs.graph,
    "run/timeline": runs.timeline,
    "run/tasks": runs.instances,
    "run/xcoms": runs.xcoms,
    "run/details": runs.details,
    "task": tasks.task,
    "log": tasks.log_chunk,
    "log.txt": tasks.whole_log,
    "xcoms": xcoms.xcoms,
    "xcom": xcoms.xcom,
}
_ACTING: dict[str, Page] = {"trigger": dags.trigger, "dag/act": actions.act_on_dag, "run/act": actions.act_on_run}
_ERRORS: dict[type, tuple[int, str]] = {
    MissingError: (404, "Not found"),
    RefusedError: (400, "That cannot be done"),
    ForbiddenError: (403, "Not allowed"),
}


@asynccontextmanager
async def serving(client: Client, port: int = 0) -> AsyncIterator[str]:
    """Serves the UI, and yields the first page's address, which holds this launch's secret. Port 0 is any free one."""
    compile_templates()
    app = web.Application()
    site = Site(client, guard(app))
    app.add_routes(web.get(f"{site.root}/{path}", _handler(site, page)) for path, page in _READING.items())
    app.add_routes(web.post(f"{site.root}/{path}", _handler(site, page)) for path, page in _ACTING.items())
    app.router.add_static(f"{site.root}/static", Path(__file__).with_name("static"))
    app.router.add_get(f"{site.root}/{{rest:.*}}", _handler(site, _unknown))
    # An access log would hold the secret.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, port).start()
        yield f"http://{LOOPBACK}:{runner.addresses[0][1]}{site.root}/"
    finally:
        await runner.cleanup()


def _handler(site: Site, page: Page) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        visit = Visit(site, request)
        try:
            return await page(visit)
        except ClientError as error:
            status, title = _ERRORS.get(type(error), (503, "No answer"))
            return visit.render("error.html", status, title=title, message=str(error), passing=status in (404, 503))

    return handle


async def _unknown(_: Visit) -> web.Response:
    raise MissingError("There is no such page.")
