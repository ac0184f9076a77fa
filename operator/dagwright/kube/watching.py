"""Watching the cluster with kopf, and making up for what a watch does not promise.

kopf only delivers events here: it writes nothing and keeps no state. It reports no deletions that happened while it
was relisting, and cannot tell a stalled or forbidden watch from a quiet one, so everything is also listed now and then.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import kopf

from dagwright.engine.engine import Engine
from dagwright.kube.api import Api, ApiError, Object, backoff
from dagwright.kube.mirroring import mirrors
from dagwright.kube.pods import PodLauncher
from dagwright.resources.base import API_VERSION, TASK_LABEL

_RESYNC = 30

log = logging.getLogger(__name__)


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf would otherwise copy and compare every object, for handlers that Dagwright does not have."""

    def build(self, **_: Any) -> Any:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


class Watcher:
    def __init__(
        self, api: Api, engine: Engine, pods: PodLauncher, namespaces: Collection[str], excluded: str | None
    ) -> None:
        """No `namespaces` means all of them, less the `excluded` one."""
        self._api, self._engine, self._pods, self._excluded = api, engine, pods, excluded
        self._scopes: list[str | None] = [*namespaces] or [None]
        self._forbidden: set[str | None] = set()
        self._mirrors = mirrors(api, engine)
        for mirror in self._mirrors:
            mirror.apply = self._outside_own_namespace(mirror.apply)

    async def load(self) -> None:
        """Gives the engine every resource that exists."""
        for mirror in self._mirrors:
            for scope in self._scopes:
                for delay in backoff():
                    try:
                        await mirror.load(scope)
                        break
                    except ApiError as error:
                        if error.status == 403 and scope and mirror is self._mirrors[0]:
                            log.error("Cannot watch the namespace %s: %s", scope, error.message)
                            self._forbidden.add(scope)
                        if scope in self._forbidden:
                            break
                        log.warning("Waiting to list %s: %s", mirror.plural, error.message)
                        await asyncio.sleep(delay)

    async def run(self, reclaim_signals: Callable[[], None]) -> None:
        """Never returns. kopf takes over SIGTERM each time it starts, and `reclaim_signals` takes it back."""
        while True:
            scopes = [scope for scope in self._scopes if scope not in self._forbidden]
            tasks = await self._start_kopf(scopes) if scopes else []
            reclaim_signals()
            resyncing = asyncio.create_task(self._resync_until_watches_fail())
            try:
                done, _ = await asyncio.wait([resyncing, *tasks], return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in (resyncing, *tasks):
                    task.cancel()
                await asyncio.gather(resyncing, *tasks, return_exceptions=True)
            if resyncing in done:
                resyncing.result()
            log.warning("Starting the watches again")
            await asyncio.sleep(1)

    async def _resync_until_watches_fail(self) -> None:
        missed_before = False
        while True:
            await asyncio.sleep(_RESYNC)
            missed, forbidden = 0, set(self._forbidden)
            for scope in self._scopes:
                try:
                    for mirror in self._mirrors:
                        missed += await mirror.resync(scope)
                    await self._pods.resync(scope, TASK_LABEL)
                    self._forbidden.discard(scope)
                except ApiError as error:
                    if scope not in self._forbidden:
                        log.warning("Cannot list the resources of %s: %s", scope or "the cluster", error.message)
                    if error.status == 403:
                        self._forbidden.add(scope)
            # Once may be a change that was still on its way.
            if forbidden != self._forbidden or (missed and missed_before):
                return
            missed_before = bool(missed)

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
        settings.networking.error_backoffs = (0.5, 1, 1, 2, 2, 3, 3, 5, 5, 5)
        settings.watching.server_timeout, settings.watching.client_timeout = 600, 660
        settings.watching.chunk_size = 500
        settings.queueing.exit_timeout = 0.1
        settings.process.ultimate_exiting_timeout = None
        kopf.on.login(registry=registry)(self._log_in)

        def watch(version: str, plural: str, labels: str, on_event: Callable[[Object, bool], Awaitable[None]]) -> None:
            async def handle(event: Any, **_: Any) -> None:
                try:
                    await on_event(event["object"], event["type"] == "DELETED")
                except Exception as error:
                    self._engine.background.fail(error)

            kopf.on.event(version, plural, id=plural, registry=registry)(handle)
            if labels:
                settings.watching.label_selectors[version, plural] = labels

        async def on_pod(body: Object, deleted: bool) -> None:
            self._pods.on_event(body, deleted)

        def in_background(on_event: Callable[[Object, bool], Any]) -> Callable[[Object, bool], Awaitable[None]]:
            # A task of the engine's own, so that restarting the watches cannot cut a change short.
            return lambda body, deleted: asyncio.shield(self._engine.background.spawn(on_event(body, deleted)))

        watch("v1", "pods", TASK_LABEL, on_pod)
        for mirror in self._mirrors:
            watch("v1" if mirror.labels else API_VERSION, mirror.plural, mirror.labels, in_background(mirror.on_event))
        namespaces = [scope for scope in scopes if scope]
        return await kopf.spawn_tasks(
            registry=registry, settings=settings, standalone=True, clusterwide=not namespaces, namespaces=namespaces
        )

    async def _log_in(self, **_: Any) -> kopf.ConnectionInfo:
        """kopf asks again when its token is refused."""
        configuration = self._api.configuration
        scheme, _space, token = (await self._api.authorization() or "").partition(" ")
        return kopf.ConnectionInfo(
            server=configuration.host,
            ca_path=configuration.ssl_ca_cert,
            insecure=not configuration.verify_ssl,
            scheme=scheme or None,
            token=token or None,
            certificate_path=configuration.cert_file,
            private_key_path=configuration.key_file,
            proxy_url=configuration.proxy,
        )
