"""The operator: every replica serves HTTP, and the one that holds the Lease runs the engine."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from dagwright.engine.background import Background
from dagwright.engine.engine import Engine
from dagwright.engine.journal import on_own_thread
from dagwright.engine.sessions import Session
from dagwright.kube.api import connect, in_cluster
from dagwright.kube.keys import read_key
from dagwright.kube.lease import Lease
from dagwright.kube.logs import PodLogs
from dagwright.kube.pod_specs import Site
from dagwright.kube.pods import PodLauncher
from dagwright.kube.reviews import Reviews
from dagwright.kube.watching import Watcher
from dagwright.kube.writing import ResourceWriter
from dagwright.resources.settings import Settings
from dagwright.server import history_protocol, task_api
from dagwright.server.forwarding import Forwarder
from dagwright.server.history_api import add_history_api
from dagwright.server.metrics import add_metrics
from dagwright.store.database import Database
from dagwright.templates.renderer import Renderer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    namespaces: tuple[str, ...]
    """None at all means every namespace."""
    own_namespace: str | None
    database_url: str
    host: str
    port: int
    api_url: str
    peer_url: str
    lease: str
    key_secret: str
    existing_key: bool
    tls_dir: Path | None
    settings: Settings


async def operate(options: Options) -> None:
    """Returns after SIGTERM. Raises if the replica must not go on, and leaves running tasks as they are either way."""
    settings, stopping, loop = options.settings, asyncio.Event(), asyncio.get_running_loop()

    def claim_signals() -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)

    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(await connect())
        excluded = options.own_namespace or (api.namespace if in_cluster() else None)
        home = excluded or next(iter(options.namespaces), api.namespace)
        database = Database(
            options.database_url, await read_key(api, home, options.key_secret, not options.existing_key)
        )
        stack.callback(database.close)
        lease = Lease(api, home, options.lease, f"{socket.gethostname()} {options.peer_url}", options.peer_url)
        stack.push_async_callback(lease.release)
        api.may_write = lease.held

        renderer = await stack.enter_async_context(Renderer(settings.limits))
        logs = PodLogs(api, database, settings.limits)
        stack.push_async_callback(logs.close)
        background = Background()
        stack.push_async_callback(background.close)
        authority = (options.tls_dir / "ca.crt").read_text() if options.tls_dir else None
        site = Site(settings.pods, options.api_url + task_api.ROOT, authority)
        pods = PodLauncher(api, site, settings.limits, logs, background)
        engine = Engine(
            settings, database, on_own_thread(), renderer, pods, ResourceWriter(api, background), background
        )
        watcher = Watcher(api, engine, pods, options.namespaces, excluded)

        app = _application(options, engine, lease, Reviews(api, history_protocol.AUDIENCE), authority)
        add_metrics(app, engine, database, api.errors)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(
            runner, options.host, options.port, ssl_context=_server_tls(options, background), backlog=1024
        ).start()

        async def lead() -> None:
            await engine.journal.call(Database.prepare)
            await lease.acquire()
            background.spawn(lease.keep())
            await engine.journal.call(Database.lead)
            await engine.restore()
            await watcher.load()
            engine.start()
            log.info("Leading, with %d runs under way", len(engine.runs.live))
            await watcher.run(claim_signals)

        gc.freeze()  # All that is imported lives for good, and the collector's pauses would show in every hand-off.
        gc.set_threshold(20_000, 20, 50)
        claim_signals()
        background.spawn(lead())
        stopped = background.spawn(_wait(stopping))
        await asyncio.wait([stopped, background.failure], return_when=asyncio.FIRST_COMPLETED)
        if background.failure.done():
            background.failure.result()
        log.info("Stopping")


async def _wait(event: asyncio.Event) -> None:
    await event.wait()


def _application(
    options: Options, engine: Engine, lease: Lease, reviews: Reviews, authority: str | None
) -> web.Application:
    tls = (
        (ssl.create_default_context(cadata=authority), urlsplit(options.api_url).hostname or "") if authority else None
    )
    forwarder = Forwarder(lambda: engine.started, lambda: lease.leader_url, tls)

    @web.middleware
    async def to_the_leader(request: web.Request, handler: Handler) -> web.StreamResponse:
        return await forwarder.handle(request, handler)

    async def authenticate(token: str) -> Session:
        return engine.attempts.session(*await reviews.pod_of(token))

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        if trouble := engine.journal.trouble:
            return web.Response(status=503, text=f"Waiting for the database: {trouble}\n")
        if engine.started or lease.leader_url is not None:
            return web.Response(text="leading\n" if engine.started else "standing by\n")
        return web.Response(status=503, text="starting\n")

    app = web.Application(middlewares=[to_the_leader], client_max_size=8 * options.settings.limits.value_bytes)
    app.add_routes([web.get("/healthz", alive), web.get("/readyz", ready)])
    app.on_cleanup.append(lambda _: forwarder.close())
    task_api.add_task_api(app, authenticate, options.settings.limits)
    add_history_api(app, engine.journal.database, reviews.may_read_history)
    return app


def _server_tls(options: Options, background: Background) -> ssl.SSLContext | None:
    if (folder := options.tls_dir) is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)

    def load() -> None:
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        background.at(background.now() + 300, load)  # A renewed certificate appears in the same files.

    load()
    return context
