"""The operator: every replica serves HTTP, and the one that holds the Lease runs the engine."""

import asyncio
import logging
import signal
import socket
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from dagwright.app.artifact_store import open_artifact_store, use_stores
from dagwright.app.assembling import Replica, Transports
from dagwright.app.serving import application
from dagwright.app.tls import AuthoritySecret, Tls
from dagwright.engine.background import Background
from dagwright.engine.journal import Journal, on_own_thread
from dagwright.kube.api import Api, connect
from dagwright.kube.keys import KeySecret
from dagwright.kube.lease import Lease
from dagwright.kube.logs import PodLogs
from dagwright.kube.pod_specs import Site
from dagwright.kube.streams import ApiStreams
from dagwright.resources.settings import Settings
from dagwright.server import task_api
from dagwright.server.forwarding import PeerTls
from dagwright.server.listening import Listener
from dagwright.store.database import Database
from dagwright.store.logs import LogKeeper
from dagwright.templates.renderer import Renderer

_POLL_SECONDS = 3

# How long a history query may keep the interpreter's lock from the engine, which needs it many times in a hand-off.
_SWITCH_SECONDS = 0.0005

log = logging.getLogger(__name__)


class TlsMode(StrEnum):
    MIXED = "mixed"
    """Dagwright's own traffic uses TLS, and scripts may use plain HTTP."""
    REQUIRED = "required"
    DISABLED = "disabled"


@dataclass(frozen=True)
class Options:
    namespaces: tuple[str, ...]
    """None at all means every namespace."""
    own_namespace: str | None
    database_url: str
    host: str | None
    """None means every address, of IPv4 and IPv6."""
    port: int
    history_port: int | None
    artifacts_port: int
    artifacts_dir: Path | None
    api_url: str
    peer_url: str
    lease: str
    key_secret: str
    existing_key: bool
    session_secret: str | None
    tls: TlsMode
    tls_dir: Path | None
    tls_secret: str
    settings: Settings


async def operate(options: Options) -> None:
    """Returns after SIGTERM. Raises if the replica must not go on, and leaves running tasks as they are either way."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    settings, stopping, loop = options.settings, asyncio.Event(), asyncio.get_running_loop()

    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(await connect())
        excluded = options.own_namespace or (api.namespace if api.configuration.in_cluster else None)
        home = excluded or next(iter(options.namespaces), api.namespace)
        database, keys = Database(options.database_url), KeySecret(api, home, options.key_secret)
        stack.callback(database.close)
        lease = Lease(api, home, options.lease, f"{socket.gethostname()} {options.peer_url}", options.peer_url)

        renderer = await stack.enter_async_context(Renderer(settings.limits))
        keeper = LogKeeper(database, settings.limits)
        logs = PodLogs(api, keeper, settings.limits)
        stack.push_async_callback(logs.close)
        background = Background()
        server_name = urlsplit(options.api_url).hostname or ""
        tls = _tls_of(options, api, home, server_name)
        site = Site(settings.pods, options.api_url + task_api.ROOT, lambda: tls.authority if tls else None)
        use_stores(database.artifacts, options.artifacts_dir, settings.artifacts)
        artifacts = open_artifact_store(database.artifacts, options.host, options.artifacts_port, server_name, tls)
        stack.push_async_callback(artifacts.close)
        transports = Transports(
            api, ApiStreams(api, background), lease, logs, keeper, database, on_own_thread(), artifacts
        )
        replica = Replica(settings, site, transports, renderer, background, options.namespaces, excluded)

        peer_tls = PeerTls(tls.peer_context, server_name) if tls else None
        runner = web.AppRunner(application(api, replica, site, lease, peer_tls), access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        # Concurrently, so that a standby gets the Lease at once. `close` cancels all work before the Lease is released.
        stack.push_async_callback(lambda: asyncio.gather(background.close(), lease.release(), runner.cleanup()))
        assert runner.server
        listener = Listener(runner.server, tls.server_context if tls else None, options.tls is not TlsMode.REQUIRED)
        stack.callback(listener.close)
        for port in (options.port, *filter(None, [options.history_port])):
            await listener.listen(options.host, port)

        async def lead() -> None:
            if tls:
                background.spawn(tls.keep_loaded())
                await tls.loaded.wait()
            if options.session_secret:  # The chart cannot: under GitOps its random values change at every sync.
                await KeySecret(api, home, options.session_secret).provide(create=True)
            await _check_key(replica.engine.journal, keys, may_create=not options.existing_key)
            background.spawn(_poll_database(replica.engine.journal))
            await replica.lead()

        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        background.spawn(lead())
        stopped = background.spawn(_wait(stopping))
        await asyncio.wait([stopped, background.failure], return_when=asyncio.FIRST_COMPLETED)
        if background.failure.done():
            background.failure.result()
        log.info("Stopping")
        await replica.writer.flush_events()


def _tls_of(options: Options, api: Api, namespace: str, server_name: str) -> Tls | None:
    if options.tls is TlsMode.DISABLED:
        return None
    if options.tls_dir:
        return Tls.from_folder(options.tls_dir)
    return Tls.from_own_authority(AuthoritySecret(api, namespace, options.tls_secret), server_name)


async def _wait(event: asyncio.Event) -> None:
    await event.wait()


async def _check_key(journal: Journal, keys: KeySecret, may_create: bool) -> None:
    """Loads the encryption keys, and checks that they fit the database. Only a new database may get a new key."""
    database = journal.database
    _, key_ids = await journal.call(Database.check_writable)
    database.add_keys(await keys.provide(create=may_create and not key_ids))
    database.cipher.more_keys = keys.read_on_thread
    await journal.call(Database.check_keys, key_ids)


async def _poll_database(journal: Journal) -> None:
    """Lets even an idle replica notice that the database is away, or has been restored or taken over."""
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        await journal.call(Database.check_writable)
