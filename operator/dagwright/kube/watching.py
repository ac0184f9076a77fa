"""Keeps the mirrors and the pod launcher up to date, and makes up for what a watch does not promise.

No watch reports what was deleted while it was down, or that it has stalled. So everything is also listed at intervals,
and the watches are replaced when the lists keep finding changes that they missed. A namespace that the operator may not
read is left out until it may, and holds up no other.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from dagwright.core.pauses import pauses
from dagwright.engine.background import Background
from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.isolation import isolated
from dagwright.kube.load_budget import LoadBudget
from dagwright.kube.mirroring import Mirror
from dagwright.kube.objects import Object
from dagwright.kube.pods import PodLauncher

RESYNC_SECONDS = 30
_FORBIDDEN_RETRY_SECONDS = 3
_LOADED_AT_ONCE = 8

log = logging.getLogger(__name__)


class Streams(Protocol):
    """The watch connections."""

    async def resources(self, namespaces: Sequence[str], mirrors: Mapping[str, Mirror]) -> None:
        """Lists and then watches each mirror's kind, until a watch fails. No `namespaces` means all of them."""

    async def pods(
        self, namespace: str | None, since: str | None, seconds: int, on_event: Callable[[Object, bool], None]
    ) -> None:
        """Watches task pods for `seconds`, from the resource version `since` or else from their present state."""

    async def objects(
        self,
        path: str,
        selectors: Mapping[str, str],
        headers: Mapping[str, str],
        bearer: str | None,
        since: str | None,
        seconds: int,
        on_event: Callable[[Object, bool], object],
    ) -> None:
        """The same for any collection, at a bounded rate."""


class Watcher:
    """Wherever a namespace is None, it stands for the whole cluster."""

    def __init__(
        self,
        api: Api,
        streams: Streams,
        mirrors: Sequence[Mirror],
        budget: LoadBudget,
        pods: PodLauncher,
        namespaces: Collection[str],
        drop_missing: Callable[[Collection[str]], None],
        background: Background,
        resync_seconds: int,
    ) -> None:
        """`drop_missing` gets `unseen` after one of those has been loaded, or has been deleted."""
        self._api, self._streams, self._mirrors, self._pods = api, streams, mirrors, pods
        self._drop_missing, self._background, self._resync_seconds = drop_missing, background, resync_seconds
        self._namespaces: list[str | None] = [*namespaces] or [None]
        self._forbidden: set[str] = set()
        self._unreadable: set[str] = set()
        """The forbidden namespaces that still exist."""
        self._late = budget.late
        self._running = False
        self._watch_failed = asyncio.Event()

    @property
    def unseen(self) -> set[str]:
        """The namespaces that have not been loaded. An object that is missing from one may not have been deleted."""
        return self._unreadable | self._late

    async def load(self) -> None:
        """Applies every resource that exists, outside the namespaces that are then `unseen`."""
        limit = asyncio.Semaphore(_LOADED_AT_ONCE)

        async def load(namespace: str | None) -> None:
            async with limit:
                await self._load_until_done(namespace, within_budget=True)

        await asyncio.gather(*map(load, self._namespaces))

    async def run(self) -> None:
        """Watches until it is cancelled."""
        self._running = True
        for namespace in sorted(self._late):
            self._background.spawn(self._load_late(namespace))
        while True:
            allowed = [namespace for namespace in self._namespaces if namespace not in self._forbidden]
            watches = [self._background.spawn(self._watch_pods(namespace)) for namespace in allowed]
            if allowed:
                watches.append(self._background.spawn(self._watch_resources([*filter(None, allowed)])))
            try:
                await self._resync_until_watches_are_stale()
            finally:
                for watch in watches:
                    watch.cancel()
            log.warning("Starting the watches again")

    async def _watch_resources(self, namespaces: Sequence[str]) -> None:
        """kopf exits when a watch fails, so it is started again, and a resync finds what was deleted meanwhile."""
        mirrors = {mirror.kind.plural: mirror for mirror in self._mirrors}
        backoff = Backoff(self._resync_seconds)
        while True:
            await self._streams.resources(namespaces, mirrors)
            await backoff.wait()
            self._watch_failed.set()

    async def _watch_pods(self, namespace: str | None) -> None:
        """Pods bypass kopf: each has about eight events, and kopf's work on them took a quarter of the operator's CPU.

        Each watch is short, and starts from a fresh list. So a stalled connection is soon replaced, and a watch that
        has fallen behind skips what is out of date.
        """
        backoff = Backoff(self._resync_seconds)
        while True:
            version, retry_after = None, 0.0
            # A busy API server refuses lists first. The watch can do without one.
            with isolated("list pods"), suppress(ApiError, TimeoutError):
                async with asyncio.timeout(self._resync_seconds):
                    version = await self._pods.resync(namespace)
            with isolated("watch pods"):
                try:
                    await self._streams.pods(namespace, version, self._resync_seconds, self._pods.on_event)
                except ApiError as error:
                    log.log(logging.DEBUG if error.transient else logging.WARNING, "Cannot watch pods: %s", error)
                    retry_after = error.retry_after
            await backoff.wait(retry_after)

    async def _resync_until_watches_are_stale(self) -> None:
        """Returns when the set of forbidden namespaces changes, or when two resyncs in a row find missed changes."""
        forbidden, missed_before, now = set(self._forbidden), False, self._background.loop.time
        due_at = now() + self._resync_seconds
        while forbidden == self._forbidden:
            retry_at = now() + _FORBIDDEN_RETRY_SECONDS
            is_due = not self._unreadable or due_at <= retry_at
            with suppress(TimeoutError):
                async with asyncio.timeout_at(due_at if is_due else retry_at):
                    await self._watch_failed.wait()
            failed, missed = self._watch_failed.is_set(), 0
            self._watch_failed.clear()
            for namespace in self._namespaces:
                if is_due or failed or namespace in self._unreadable:
                    missed += await self._try(namespace, self._resync(namespace)) or 0
            if is_due and not failed:
                if missed and missed_before:  # A single miss may be an event that was still on its way.
                    return
                missed_before, due_at = bool(missed), now() + self._resync_seconds

    async def _load_late(self, namespace: str) -> None:
        log.warning("The namespace %s is slow to load. The others go on meanwhile", namespace)
        await self._load_until_done(namespace)
        self._late.discard(namespace)
        if namespace not in self._forbidden:
            self._drop_missing(self.unseen)
            await self._try(namespace, self._resync(namespace))  # Its events were ignored until now.

    async def _load_until_done(self, namespace: str | None, within_budget: bool = False) -> None:
        delays = pauses()
        while await self._try(namespace, self._load(namespace, within_budget)) is None:
            if namespace in self._forbidden:
                return
            await asyncio.sleep(next(delays))

    async def _load(self, namespace: str | None, within_budget: bool = False) -> int:
        for mirror in self._mirrors:
            await mirror.load(namespace, within_budget)
        return 0

    async def _resync(self, namespace: str | None) -> int:
        if namespace in self._forbidden:
            await self._load(namespace)
        missed = sum([await mirror.resync(namespace) for mirror in self._mirrors])
        if namespace in self._forbidden:
            log.info("Watching the namespace %s again", namespace)
            self._forbidden.discard(namespace)
            self._unreadable.discard(namespace)
            self._drop_missing(self.unseen)
        return missed

    async def _try(self, namespace: str | None, listing: Awaitable[int]) -> int | None:
        """Returns the number of missed changes that the listing found, or None if it failed."""
        where = namespace or "the cluster"
        with isolated(f"list the resources of {where}"):
            try:
                return await listing
            except ApiError as error:
                if error.status == 403 and namespace:
                    await self._on_forbidden(namespace, error)
                else:
                    log.warning("Waiting to list the resources of %s: %s", where, error.message)
        return None

    async def _on_forbidden(self, namespace: str, error: ApiError) -> None:
        """Deleting a namespace deletes the operator's Role in it, so a 403 may mean either."""
        if namespace not in self._forbidden:
            log.error("Cannot watch the namespace %s: %s", namespace, error.message)
            self._forbidden.add(namespace)
        if not await self._is_deleted(namespace):
            self._unreadable.add(namespace)
            return
        self._unreadable.discard(namespace)
        if self._running:
            for mirror in self._mirrors:
                await mirror.forget(namespace)
            self._drop_missing(self.unseen)
            self._pods.forget_namespace(namespace)

    async def _is_deleted(self, namespace: str) -> bool:
        try:
            found = await self._api.request("GET", path_of("namespaces", None, namespace))
        except ApiError as error:
            return error.status == 404
        return "deletionTimestamp" in found["metadata"]


class Backoff:
    """The pause before a watch is started again. It grows while watches end early, and is none after a lasting one."""

    def __init__(self, usual_seconds: float) -> None:
        self._now, self._lasting = asyncio.get_running_loop().time, usual_seconds / 2
        self._delays, self._began = pauses(), self._now()

    async def wait(self, at_least: float = 0) -> None:
        if self._now() - self._began > self._lasting:
            self._delays = pauses()
        else:
            at_least = max(at_least, next(self._delays))
        await asyncio.sleep(at_least)
        self._began = self._now()
