"""Copying pods' logs to the database before the pods go.

A short task costs one request, after its end. One that lasts is followed, since the node serves only the newest file of
a rotated log, and drops a deleted pod's within a second. No line is stored twice, also across restarts, and wherever
lines may be missing the log says so.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from dagwright.core.pauses import pauses
from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.isolation import isolated
from dagwright.kube.log_lines import ROTATED, Lines, seconds_of
from dagwright.resources.settings import Limits
from dagwright.resources.values import format_time
from dagwright.store.database import Database
from dagwright.store.logs import Log, LogKeeper, remark

logger = logging.getLogger(__name__)

FOLLOW_AFTER = 1.0
# The kubelet looks for logs to rotate every ten seconds.
_ROTATION_PERIOD = 10
_DRAIN_SECONDS = 10
_API_TIMEOUT = 300
_KUBELET_TRIES = 3
_SHARE_WRITE = 0.1
_PAUSE = 1.0
_LATE = remark("this log was first read late. If the task wrote enough to have it rotated, its start is missing")[1:]


class Source(NamedTuple):
    namespace: str
    name: str
    run_id: int
    inherited: bool
    """An earlier operator may have stored some of its log."""
    started_at: float | None = None
    attempt: str | None = None
    """Whose log it is. None for a pod that was found after a restart."""


@dataclass(eq=False)
class _Pod:
    source: Source
    log: Log | None = None
    timer: asyncio.TimerHandle | None = None
    follower: asyncio.Task[None] | None = None
    finisher: asyncio.Task[None] | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    drained: bool = False
    """A followed stream came to a proper end, as it does when the container has."""
    opened: bool = False
    behind: bool = False
    """The log has been rotated past the bookmark, and the gap has not been marked yet."""


class PodLogs:
    def __init__(self, api: Api, database: Database, limits: Limits) -> None:
        self._api = api
        self._keeper = LogKeeper(database, limits)
        self._pods: dict[tuple[str, str], _Pod] = {}
        self._requests = asyncio.Semaphore(16)

    def running(self, source: Source) -> None:
        """The container has started."""
        pod = self._track(source)
        pod.timer = pod.timer or asyncio.get_running_loop().call_later(FOLLOW_AFTER, self._start_following, pod)

    async def finish(self, source: Source) -> None:
        """The container has ended. Returns once all that can be had of its log is stored."""
        pod = self._track(source)
        if pod.timer:
            pod.timer.cancel()
        pod.finisher = pod.finisher or asyncio.create_task(self._finish(pod))
        await asyncio.shield(pod.finisher)

    async def close(self) -> None:
        tasks = [task for pod in self._pods.values() for task in (pod.follower, pod.finisher) if task]
        for task in tasks:
            task.cancel()
        for timer in [pod.timer for pod in self._pods.values() if pod.timer]:
            timer.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._keeper.close()

    def _track(self, source: Source) -> _Pod:
        key = source.namespace, source.name
        return self._pods.get(key) or self._pods.setdefault(key, _Pod(source))

    async def _log_of(self, source: Source) -> Log:
        attempt = source.attempt or await self._keeper.attempt_in(source.namespace, source.run_id, source.name)
        if attempt is None:  # Any tenant can make a pod that names another's run.
            return Log(source.run_id, source.name, ended=True)
        if source.inherited:
            return await self._keeper.resume(source.run_id, attempt)
        return Log(source.run_id, attempt, started_at=source.started_at)

    def _start_following(self, pod: _Pod) -> None:
        async def follow() -> None:
            with isolated(f"follow the log of pod {pod.source.namespace}/{pod.source.name}"):
                await self._follow(pod)

        pod.follower = asyncio.create_task(follow())

    async def _follow(self, pod: _Pod) -> None:
        log = pod.log = await self._log_of(pod.source)
        delays = pauses(_PAUSE)
        while not (log.ended or pod.ended.is_set()):
            trouble = await self._read(pod, log, follow=True)
            if trouble and trouble.status == 404:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(next(delays)):
                    await pod.ended.wait()

    async def _finish(self, pod: _Pod) -> None:
        try:
            pod.ended.set()
            if pod.follower:
                await _drain(pod, pod.follower)
            log = pod.log or await self._log_of(pod.source)
            if not log.ended:
                await self._read_rest(pod, log)
                await self._keeper.end(log, _SHARE_WRITE)
        except Exception:
            logger.exception("The log of pod %s/%s could not be stored", pod.source.namespace, pod.source.name)
        finally:
            del self._pods[pod.source.namespace, pod.source.name]

    async def _read_rest(self, pod: _Pod, log: Log) -> None:
        """Reads from the bookmark to the end. A followed stream needs this too, since it may have ended early."""
        give_up, tries = time.monotonic() + _API_TIMEOUT, 0
        while True:
            async with self._requests:
                trouble = await self._read(pod, log, follow=False)
            # The pod could not be deleted without the API server either, but a node may be gone for good.
            tries += not (trouble and trouble.status in (0, 429, 503))
            if not (trouble and trouble.transient) or tries == _KUBELET_TRIES or time.monotonic() > give_up:
                break
            await asyncio.sleep(_PAUSE)
        ran = pod.timer or log.started_at or log.end
        if pod.behind:
            self._keeper.append(log, ROTATED)
        if trouble and ran and (trouble.transient or not pod.drained):
            self._keeper.append(log, remark(f"the end of this log may be missing: {trouble.message}"))

    async def _read(self, pod: _Pod, log: Log, follow: bool) -> ApiError | None:
        """Appends the new output. Returns the error that kept it from reading to the end, if any."""
        lines = Lines(log.bookmark)
        params = {"container": "main", "timestamps": "true", "follow": str(follow).lower()}
        if lines.latest:
            params["sinceTime"] = format_time(seconds_of(lines.latest) - 2)
        path = path_of("pods", pod.source.namespace, pod.source.name) + "/log"
        asked_at, was_drained = time.time(), pod.drained
        try:
            async with self._api.open("GET", path, params=params, timeout=None if follow else 60) as response:
                async for chunk in response.content.iter_any():
                    self._take(pod, log, lines, chunk, asked_at)
                    await self._keeper.room()
        except ApiError as error:
            return error
        self._take(pod, log, lines, b"", asked_at)
        if lines.complaint:
            # "unable to retrieve container logs" comes with status 200.
            return ApiError(410, "Gone", lines.complaint[:300].decode(errors="replace").strip())
        pod.opened = True
        pod.behind = lines.seeking and not was_drained
        pod.drained = pod.drained or follow
        return None

    def _take(self, pod: _Pod, log: Log, lines: Lines, chunk: bytes, asked_at: float) -> None:
        output = lines.feed(chunk)
        if not log.end and not pod.opened and _may_lack_start(log, lines, asked_at, at_end=not chunk):
            output = _LATE + output
        if output:
            log.bookmark = lines.bookmark
            pod.opened, pod.drained, pod.behind = True, False, False
            self._keeper.append(log, output)


async def _drain(pod: _Pod, follower: asyncio.Task[None]) -> None:
    """Waits for a lagging follower while it makes progress. It may be in a rotated file that no new request gets."""
    give_up, seen = time.monotonic() + _API_TIMEOUT, -1
    while seen != (seen := pod.log.end if pod.log else 0) and time.monotonic() < give_up and not follower.done():
        await asyncio.wait([follower], timeout=_DRAIN_SECONDS)
    follower.cancel()
    await asyncio.wait([follower])


def _may_lack_start(log: Log, lines: Lines, asked_at: float, at_end: bool) -> bool:
    """Whether a rotation may have taken the log's start. A task that was silent at first looks the same."""
    if log.started_at is None or asked_at - log.started_at < _ROTATION_PERIOD or lines.complaint:
        return False
    return seconds_of(lines.first) - log.started_at > 2 if lines.first else at_end
