"""The server of `dagwright ui`: the pages on loopback, behind `guard`, with the rights of the user who started it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from aiohttp import web

from dagwright.api.access import ListNamespaces
from dagwright.client.base import Connection
from dagwright.ui.guard import LOOPBACK, guard
from dagwright.ui.routes import STATIC, add_pages, show, unknown
from dagwright.ui.sandbox import sandbox
from dagwright.ui.visits import NAMESPACE_PATH, Site, Visit, compile_templates


@asynccontextmanager
async def serving(client: Connection, port: int = 0) -> AsyncIterator[str]:
    """Serves the UI, and yields the first page's address, which holds this launch's secret. Port 0 is any free one."""
    compile_templates()
    app = web.Application()
    root = guard(app)
    site, within = Site(root, static=f"{root}/static"), cache(client.within)

    async def visiting(request: web.Request) -> Visit:
        namespace = request.match_info.get("namespace")
        base, its_client = (f"{root}/ns/{namespace}", within(namespace)) if namespace else (root, client)
        visit = Visit(site, request, its_client, base, root.encode())
        if client.is_local:
            visit.other_namespaces = len({*(await client.call(ListNamespaces())).namespaces} - {its_client.namespace})
        return visit

    add_pages(app, root, visiting)
    add_pages(app, root + NAMESPACE_PATH, visiting)
    app.router.add_get(site.sandbox, sandbox)
    app.router.add_static(site.static, STATIC)
    app.router.add_get(f"{root}/{{rest:.*}}", partial(show, visiting, unknown))
    # An access log would hold the secret.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, port).start()
        yield f"http://{LOOPBACK}:{runner.addresses[0][1]}{root}/"
    finally:
        await runner.cleanup()
