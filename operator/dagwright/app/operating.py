"""The operator: every replica serves HTTP, and the one that holds the Lease runs the engine."""

import asyncio
import logging
import signal
import socket
import ssl
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from dagwright.app.serving import application, server_tls
from dagwright.engine.background import Background
from dagwright.engine.engine import Engine
from dagwright.engine.journal import Journal, on_own_thread
from dagwright.kube.api import connect, in_cluster
from dagwright.kube.keys import KeySecret
from dagwright.kube.lease import Lease
from dagwright.kube.logs import PodLogs
from dagwright.kube.pod_specs import Site
from dagwright.kube.pods import PodLauncher
from dagwright.kube.watching import Watcher
from dagwright.kube.writing import ResourceWriter
from dagwright.resources.settings import Settings
from dagwright.server import task_api
from dagwright.store.database import Database
from dagwright.templates.renderer import Renderer

_LOOK_EVERY = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    namespaces: tuple[str, ...]
    """None at all means every namespace."""
    own_namespace: str | None
    database_url: str
    host: str | None
    """None means every address, of IPv4 and IPv6."""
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
        database, keys = Database(options.database_url), KeySecret(api, home, options.key_secret)
        stack.callback(database.close)
        lease = Lease(api, home, options.lease, f"{socket.gethostname()} {options.peer_url}", options.peer_url)

        renderer = await stack.enter_async_context(Renderer(settings.limits))
        logs = PodLogs(api, database, settings.limits)
        stack.push_async_callback(logs.close)
        background = Background()
        authority = (options.tls_dir / "ca.crt").read_text() if options.tls_dir else None
        site = Site(settings.pods, options.api_url + task_api.ROOT, authority)
        pods = PodLauncher(api, site, settings.limits, logs, background)
        engine = Engine(
            settings, database, on_own_thread(), renderer, pods, ResourceWriter(api, background), background
        )
        watcher = Watcher(api, engine, pods, options.namespaces, excluded)

        server_name = urlsplit(options.api_url).hostname or ""
        peer_tls = (ssl.create_default_context(cadata=authority), server_name) if authority else None
        runner = web.AppRunner(application(api, engine, lease, peer_tls), access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        # Together, so that a standby need not wait for the rest. The first has cancelled all work before it waits.
        stack.push_async_callback(lambda: asyncio.gather(background.close(), lease.release(), runner.cleanup()))
        tls = server_tls(options.tls_dir, background) if options.tls_dir else None
        await web.TCPSite(runner, options.host, options.port, ssl_context=tls, backlog=1024).start()

        async def lead() -> None:
            await _check_key(engine.journal, keys, may_create=not options.existing_key)
            background.spawn(_keep_looking(engine.journal))
            api.may_write = lease.held
            await lease.acquire()
            background.spawn(lease.keep())
            await _take_database(engine.journal, lease)
            await engine.restore()
            await watcher.load()
            engine.start(watcher.unseen)
            log.info("Leading, with %d runs under way", len(engine.runs.live))
            await watcher.run(claim_signals)

        claim_signals()
        background.spawn(lead())
        stopped = background.spawn(_wait(stopping))
        await asyncio.wait([stopped, background.failure], return_when=asyncio.FIRST_COMPLETED)
        if background.failure.done():
            background.failure.result()
        log.info("Stopping")


async def _wait(event: asyncio.Event) -> None:
    await event.wait()


async def _check_key(journal: Journal, keys: KeySecret, may_create: bool) -> None:
    """A new key is made only for a new database. With any other, a missing Secret has to be restored."""
    database = journal.database
    _, key_ids = await journal.call(Database.look)
    database.add_keys(await keys.provide(create=may_create and not key_ids))
    database.cipher.more_keys = keys.read_on_thread
    await journal.call(Database.check_keys, key_ids)


async def _keep_looking(journal: Journal) -> None:
    """So that an idle replica, too, notices that the database is away, or has been restored or taken over."""
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        await journal.call(Database.look)


async def _take_database(journal: Journal, lease: Lease) -> None:
    """Only the Lease's holder migrates, so an older release never works on a newer schema.

    The Lease is confirmed between reading the epoch and raising it, so a replica that froze here deposes nobody.
    """
    while True:
        epoch, _ = await journal.call(Database.look)
        await lease.held()
        if await journal.call(Database.lead, epoch):
            return
