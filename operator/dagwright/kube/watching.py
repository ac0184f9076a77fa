"""Watching the cluster with kopf, and making up for what a watch does not promise.

kopf only delivers events here: it writes nothing and keeps no state. A stalled watch looks like a quiet one, so each
is replaced after half a minute by one that resumes from its last event. kopf reports no deletions that happened while
it was listing, so everything is also listed now and then.
"""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import kopf

from dagwright.core.pauses import pauses
from dagwright.engine.engine import Engine
from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.mirroring import Mirror, mirrors
from dagwright.kube.objects import Object
from dagwright.kube.pod_watch import watch_pods
from dagwright.kube.pods import PodLauncher
from dagwright.resources.base import API_VERSION

_WATCH_SECONDS = 25
_RESYNC = 30
_TICK = 3
_LOADED_AT_ONCE = 8

log = logging.getLogger(__name__)


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf would otherwise copy and compare every object, for handlers that Dagwright does not have."""

    def build(self, **_: Any) -> Any:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


async def _stop(tasks: Collection[asyncio.Task[Any]]) -> None:
    # When one watch fails, kopf leaves the others running for the end of the process to stop.
    tasks = [*tasks, *(task for task in asyncio.all_tasks() if task.get_name().startswith("watcher for "))]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class Watcher:
    def __init__(
        self, api: Api, engine: Engine, pods: PodLauncher, namespaces: Collection[str], excluded: str | None
    ) -> None:
        """No `namespaces` means all of them, less the `excluded` one."""
        self._api, self._engine, self._pods, self._excluded = api, engine, pods, excluded
        self._scopes: list[str | None] = [*namespaces] or [None]
        self._forbidden: set[str] = set()
        self.unseen: set[str] = set()
        """The forbidden namespaces that still exist. What is missing from them may not have been deleted."""
        self._mirrors = mirrors(api, engine)
        for mirror in self._mirrors:
            mirror.apply = self._outside_own_namespace(mirror.apply)

    async def load(self) -> None:
        """Gives the engine every resource that exists. A forbidden namespace does not hold up the others."""
        turns = asyncio.Semaphore(_LOADED_AT_ONCE)

        async def load(scope: str | None) -> None:
            async with turns:
                for delay in pauses():
                    if await self._unless_refused(scope, self._load(scope)) is not None or scope in self._forbidden:
                        return
                    await asyncio.sleep(delay)

        await asyncio.gather(*map(load, self._scopes))

    async def run(self, reclaim_signals: Callable[[], None]) -> None:
        """Never returns. kopf takes over SIGTERM each time it starts, and `reclaim_signals` takes it back."""
        while True:
            scopes = [scope for scope in self._scopes if scope not in self._forbidden]
            tasks = [self._engine.background.spawn(watch_pods(self._api, each, self._pods)) for each in scopes]
            tasks += await self._start_kopf(scopes) if scopes else []
            reclaim_signals()
            try:
                await self._resync_until_watches_fail(tasks)
            finally:
                await _stop(tasks)
            log.warning("Starting the watches again")

    async def _resync_until_watches_fail(self, watches: Collection[asyncio.Task[Any]]) -> None:
        forbidden, missed_before = set(self._forbidden), False
        for tick in itertools.count(1):
            await asyncio.sleep(_TICK)
            # kopf fails on an object that it cannot read, again and again. Listing often stands in for that watch.
            due, failed = tick % (_RESYNC // _TICK) == 0, any(task.done() for task in watches)
            missed = 0
            for scope in self._scopes:
                if due or scope in self.unseen or (failed and scope not in self._forbidden):
                    missed += await self._unless_refused(scope, self._resync(scope)) or 0
            # Once may be a change that was still on its way.
            if forbidden != self._forbidden or (due and (failed or (missed and missed_before))):
                return
            missed_before = bool(missed) if due else missed_before

    async def _load(self, scope: str | None) -> int:
        for mirror in self._mirrors:
            await mirror.load(scope)
        return 0

    async def _resync(self, scope: str | None) -> int:
        if scope in self._forbidden:
            await self._load(scope)
        missed = sum([await mirror.resync(scope) for mirror in self._mirrors])
        if scope in self._forbidden:
            log.info("Watching the namespace %s again", scope)
            self._forbidden.discard(scope)
            self.unseen.discard(scope)
            self._engine.drop_missing(self.unseen)
        return missed

    async def _unless_refused(self, scope: str | None, listing: Awaitable[int]) -> int | None:
        try:
            return await listing
        except ApiError as error:
            if error.status == 403 and scope:
                await self._on_forbidden(scope, error)
            else:
                log.warning("Waiting to list the resources of %s: %s", scope or "the cluster", error.message)
            return None

    async def _on_forbidden(self, namespace: str, error: ApiError) -> None:
        """A namespace that is deleted takes the operator's Role with it, and looks like one that only lacks that."""
        if namespace not in self._forbidden:
            log.error("Cannot watch the namespace %s: %s", namespace, error.message)
            self._forbidden.add(namespace)
        if not await self._is_deleted(namespace):
            self.unseen.add(namespace)
            return
        self.unseen.discard(namespace)
        if self._engine.started:
            for mirror in self._mirrors:
                await mirror.forget(namespace)
            self._engine.drop_missing(self.unseen)
            self._pods.forget_namespace(namespace)

    async def _is_deleted(self, namespace: str) -> bool:
        try:
            found = await self._api.request("GET", path_of("namespaces", None, namespace))
        except ApiError as error:
            return error.status == 404
        return "deletionTimestamp" in found["metadata"]

    def _outside_own_namespace(self, apply: Callable[[Object], Awaitable[None]]) -> Callable[[Object], Awaitable[None]]:
        async def filtered(body: Object) -> None:
            if body["metadata"]["namespace"] != self._excluded:
                await apply(body)

        return filtered

    async def _start_kopf(self, scopes: list[str | None]) -> Collection[asyncio.Task[Any]]:
        registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True
        settings.persistence.diffbase_storage = _NoDiffBase()
        settings.networking.request_timeout, settings.networking.connect_timeout = 120, 10
        settings.networking.error_backoffs = itertools.repeat(2)
        logging.getLogger("kopf._cogs.clients").setLevel(logging.CRITICAL)  # Or each watch logs each try.
        settings.watching.server_timeout, settings.watching.client_timeout = _WATCH_SECONDS, _WATCH_SECONDS + 5
        settings.watching.chunk_size = 500
        settings.queueing.exit_timeout = 0.1
        settings.process.ultimate_exiting_timeout = None
        delays = itertools.chain([0], pauses())

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession:
            """kopf asks again at once after each 401. With credentials of its own it would keep a rotated token."""
            await asyncio.sleep(next(delays))
            return kopf.AiohttpSession(server=self._api.configuration.host, aiohttp_session=self._api.new_session())

        def watch(mirror: Mirror) -> None:
            async def handle(event: Any, **_: Any) -> None:
                # A task of the engine's own, so that restarting the watches cannot cut a change short.
                change = self._engine.background.spawn(mirror.on_event(event["object"], event["type"] == "DELETED"))
                await asyncio.wait([change])

            def matters(event: Any, **_: Any) -> bool:
                return event["type"] == "DELETED" or not mirror.is_echo(event["object"])

            version = "v1" if mirror.labels else API_VERSION
            kopf.on.event(version, mirror.plural, id=mirror.plural, when=matters, registry=registry)(handle)
            if mirror.labels:
                settings.watching.label_selectors[version, mirror.plural] = mirror.labels

        for mirror in self._mirrors:
            watch(mirror)
        namespaces = [scope for scope in scopes if scope]
        return await kopf.spawn_tasks(
            registry=registry, settings=settings, standalone=True, clusterwide=not namespaces, namespaces=namespaces
        )
