"""Sending, following and removing the objects of `resource` tasks.

A watch brings only metadata, and so tells that an object has changed. The object is then read, within a budget of
memory, and less and less often while it keeps changing. Nothing of it is kept between two looks.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import islice
from typing import TypeVar

from dagwright.core.failures import FatalError, TaskError
from dagwright.core.fair_queue import FairQueue
from dagwright.core.json_text import JsonText
from dagwright.core.outcomes import Observation, Report, Stage
from dagwright.core.pacing import Pacer
from dagwright.core.pauses import pauses
from dagwright.core.records import Outcome, Stop
from dagwright.core.targets import ATTEMPT_ANNOTATION, INSTANCE_ANNOTATION
from dagwright.core.verdicts import FAILURE_CONDITION, field_at, one_line
from dagwright.core.workloads import verdict_on
from dagwright.engine.background import Background
from dagwright.engine.ports import Judge, Sighting, Submission
from dagwright.kube.accounts import Accounts
from dagwright.kube.api import FENCE_SECONDS, Api, ApiError, TooLargeError
from dagwright.kube.objects import Object, encoded
from dagwright.kube.outside_access import LARGEST_OBJECT, Access
from dagwright.kube.owned_pods import EXIT_CODE, OwnedPods, Trouble
from dagwright.kube.pod_events import list_events
from dagwright.kube.pod_states import read_quota_refusal
from dagwright.kube.pods import LogCopier
from dagwright.kube.shared_watches import Membership, SharedWatches
from dagwright.kube.watching import Streams
from dagwright.resources.settings import KIB, MIB, Limits
from dagwright.resources.values import format_duration

T = TypeVar("T")

# For each namespace. Each takes a connection.
MOST_WATCHES = 50
_REQUESTS_AT_ONCE = 8
# What the objects that are being judged may hold as text, in all and for each namespace.
_READ_BYTES, _READ_BYTES_OF_NAMESPACE = 32 * MIB, 8 * MIB
_SMALLEST_READ = 64 * KIB
_BYTES_PER_SECOND = MIB
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5
_QUIET_SECONDS = 0.5
# A controller that has made no pod after this long may have said why in an Event.
_FIRST_POD_SECONDS = 10
_URGENT_LOG_SECONDS = 20
_MOST_STATUS_FIELDS = 100
# Server-side apply answers an unknown field with status 500.
_INVALID_APPLY = "failed to create typed patch object"

log = logging.getLogger(__name__)


@dataclass(eq=False)
class KubeObjects:
    api: Api
    streams: Streams
    logs: LogCopier
    limits: Limits
    background: Background
    watch_seconds: int
    late_creates_until: float = 0
    pacer: Pacer = field(default_factory=Pacer)

    def __post_init__(self) -> None:
        self.accounts = Accounts(self.api)
        self.watches = SharedWatches(self.api, self.streams, self.watch_seconds, self.background)
        self.requests = FairQueue(16 * _REQUESTS_AT_ONCE, _REQUESTS_AT_ONCE)
        self.reads = FairQueue(_READ_BYTES, _READ_BYTES_OF_NAMESPACE, LARGEST_OBJECT)

    def expect_late_creates(self) -> None:
        """The last leader may be frozen in the middle of a create. Keeping that object's name taken makes it fail."""
        self.late_creates_until = self.background.now() + FENCE_SECONDS

    def open(self, submission: Submission, observe: Callable[[Observation], None]) -> "_Object":
        return _Object(self, submission, observe)


class _Object:
    def __init__(self, shared: KubeObjects, submission: Submission, observe: Callable[[Observation], None]) -> None:
        self._shared, self._submission, self._observe = shared, submission, observe
        self._target, self._namespace, self._now = submission.target, submission.run.namespace, shared.background.now
        self._access = Access(shared.accounts, submission)
        self._wake = asyncio.Event()
        self._pods = OwnedPods(submission, shared.api, shared.watches, shared.logs, self._now, self._wake.set)
        self._membership: Membership | None = None
        self._uid = submission.attempt.uid
        self._version: str | None = None
        """The resource version that was last judged."""
        self._is_stale = True
        self._maybe_sent = self._seeks_trace = submission.resumed
        """A request may have been carried out, though no answer to it is known."""
        self._late_until = shared.late_creates_until if submission.resumed and not self._uid else 0
        """Until then such a request may yet take effect."""
        self._sending: asyncio.Task[None] | None = None
        self._shown: Observation | None = None
        self._progress = self._status = ""
        self._warning: Trouble | None = None
        self._has_final_pods = False
        self._refused_at: float | None = None

    def notice(self, body: Object, deleted: bool) -> None:
        if deleted or body["metadata"]["resourceVersion"] != self._version:
            self.listed(None)

    def listed(self, names: set[str] | None) -> None:
        if not names:
            self._is_stale = True
            self._wake.set()

    async def submit(self, manifest: Object) -> None:
        delays = pauses(longest=10)
        while not self._uid:
            try:
                wait, retry_after = await self._try_to_submit(manifest), 0.0
            except ApiError as error:
                wait, retry_after = self._after_refusal(error), error.retry_after
            if wait:
                self._show(Stage.QUEUED, *wait)
                await asyncio.sleep(max(next(delays), retry_after))
        self._show_progress()

    async def follow(self, judge: Judge, start_timeout: timedelta) -> Report:
        try:
            report = await self._patiently(self._find_again) or await self._until_ended(judge, start_timeout)
        except TooLargeError:
            message = f"The {self._target} is over the limit of {LARGEST_OBJECT:,} bytes, or is nested too deeply"
            raise TaskError("ResourceTooLarge", message) from None
        if report.outcome is not Outcome.FAILED:
            return report
        await self._read_final_pods()
        if (cause := self._pods.trouble or self._warning) is None or cause.message in report.message:
            return report
        is_telling = cause.reason != EXIT_CODE and report.reason not in (Stop.START_TIMEOUT, FAILURE_CONDITION)
        return replace(report.adding(cause.message), reason=cause.reason if is_telling else report.reason)

    async def close(self, delete: bool, is_urgent: bool) -> Observation:
        reason = message = ""
        try:
            if self._sending:
                await asyncio.wait([self._sending])
            if self._uid:
                self._pods.join()
                self._pods.belong_to(self._uid)
                await self._read_final_pods()
            cause = self._pods.trouble or self._warning
            self._pods.leave()
            storing = self._shared.background.spawn(self._pods.store_logs())
            await asyncio.wait([storing], timeout=_URGENT_LOG_SECONDS if is_urgent else None)
            try:
                if delete and (self._uid or self._maybe_sent):
                    await self._remove()
            except TaskError as error:
                reason = "ResourceNotDeleted"
                message = f"The {self._target} stays until the DagRun is deleted. {error.message}"
            await storing
        finally:
            self._pods.leave()
            if self._membership:
                self._membership.leave()
                self._membership = None
        causes = ". ".join(filter(None, [cause.message if cause else self._progress, self._status, message]))
        return Observation(Stage.ENDED, self._uid, reason, message, other_failure=causes)

    async def _try_to_submit(self, manifest: Object) -> tuple[str, str] | None:
        """Gives the reason and the message if it has to wait."""
        await self._access.resolve()
        if self._seeks_trace and self._target.creates and await self._find_trace():
            return None
        self._seeks_trace = False
        await self._access.check_rights()
        if not await self._join(may_wait=True):
            return "WatchLimit", f"The resource tasks of a namespace share {MOST_WATCHES} watches at most"
        try:
            await self._send(manifest)
        except ApiError as error:
            # Admission comes before the check of the name, so any refusal may hide that the object exists.
            if error.transient or not self._target.creates or not (found := await self._access.find()):
                raise
            return await self._after_name_taken(found, manifest)
        return None

    async def _send(self, manifest: Object) -> None:
        """The request goes on if this is cancelled, so that `close` learns whether there is something to delete."""
        errors: list[Exception] = []

        async def send() -> None:
            try:
                self._uid = (await self._access.send(manifest))["uid"]
            except FatalError:
                raise
            except Exception as error:
                errors.append(error)
                if isinstance(error, ApiError) and error.status in (0, 502, 504):
                    self._late_until = self._now() + FENCE_SECONDS
                if error.transient if isinstance(error, ApiError) else not isinstance(error, TaskError):
                    self._maybe_sent = self._seeks_trace = True

        async with self._shared.requests.hold(self._namespace):
            self._sending = self._shared.background.spawn(send())
            await asyncio.wait([self._sending])
        if errors:
            raise errors[0]

    async def _after_name_taken(self, found: Object, manifest: Object) -> tuple[str, str] | None:
        marks, own = found.get("annotations") or {}, manifest["metadata"]["annotations"]
        if self._adopt(found):
            return None
        if marks.get(INSTANCE_ANNOTATION) != own[INSTANCE_ANNOTATION]:
            message = f"There is a {self._target} already, which this task did not create"
            raise TaskError("AlreadyExists", f"{message}. Leave its name out, or use `action: apply`")
        await self._access.delete(found["uid"])
        return "Replacing", f"Waits for the {self._target} of an earlier try to go"

    def _after_refusal(self, error: ApiError) -> tuple[str, str]:
        """Gives the reason and the message to wait with, or raises TaskError."""
        message = one_line(error.message)
        if (error.transient or error.status == 409) and not error.message.startswith(_INVALID_APPLY):
            return "ApiUnavailable", message
        if quota := read_quota_refusal(error.status, error.message, self._target.kind):
            if quota.stage is Stage.QUEUED:
                return quota.reason, quota.message
            raise TaskError(quota.reason, quota.message)
        reason = {403: "Forbidden", 404: "NotFound"}.get(error.status, "InvalidManifest")
        raise TaskError(reason, f"Cannot {self._target.action} the {self._target}: {message}")

    def _adopt(self, found: Object | None) -> bool:
        if found and (found.get("annotations") or {}).get(ATTEMPT_ANNOTATION) == self._submission.attempt.name:
            self._uid = found["uid"]
        return self._uid is not None

    async def _find_trace(self) -> bool:
        """Whether the object exists or has existed. Someone may have deleted it, after it had done its work."""
        target, unique = self._target, self._submission.attempt.name.rpartition("-")[2]
        if not self._adopt(await self._access.find()) and target.name.endswith(unique):
            for event in await list_events(self._shared.api, self._namespace, target.name, target.kind) or ():
                self._uid = self._uid or event["involvedObject"].get("uid")
        return self._uid is not None

    async def _join(self, may_wait: bool = False) -> bool:
        """False if that would take a watch more than the namespace may have."""
        if self._membership is None:
            scope, watches = await self._access.watch_scope(), self._shared.watches
            name = self._access.account, scope.path, *scope.selectors.values()
            others = watches.open[self._namespace].keys() - {name, "pods"}
            if may_wait and len(others) >= MOST_WATCHES:
                return False
            self._membership = watches.join(self._namespace, name, scope, self._target.name, self)
            self._pods.join()
        return True

    async def _find_again(self) -> Report | None:
        """Does what `submit` has not, for an attempt from before a restart."""
        if not await self._has_kind():
            return self._lost()
        if not (self._uid or (self._target.creates and await self._find_trace())):
            return Report(Outcome.NEVER_RAN, reason="NeverCreated", message=f"The {self._target} was never sent")
        assert self._uid
        await self._join()
        self._pods.belong_to(self._uid)
        self._show_progress()
        if self._maybe_sent or not self._target.creates:
            await self._pods.refresh(whole=True)
        return None

    async def _has_kind(self) -> bool:
        try:
            if self._membership is None:
                await self._access.resolve()
        except TaskError as error:
            if error.reason not in ("KindNotFound", "InvalidManifest"):
                raise
            return False
        return True

    async def _until_ended(self, judge: Judge, start_timeout: timedelta) -> Report:
        began = self._now()
        has_deadline = self._target.workload is not None
        pod_checks = [began + start_timeout.total_seconds(), began + _FIRST_POD_SECONDS] * has_deadline
        pause = _FIRST_PAUSE
        while True:
            self._wake.clear()
            if self._is_stale and (report := await self._patiently(lambda: self._look(judge))):
                return report
            pod_checks = [] if self._pods.any_seen else sorted(pod_checks)
            if pod_checks and pod_checks[0] <= self._now():
                del pod_checks[0]
                # One that says how it is doing, as when it is suspended, has no need of a pod yet.
                if not self._progress and (report := await self._check_for_pods(began, start_timeout)):
                    return report
            moments = pod_checks[:1]
            if stuck := self._pods.longest_stuck:
                moments.append(deadline := stuck[0] + start_timeout.total_seconds())
                if deadline <= self._now() and (report := await self._check_start(stuck, start_timeout)):
                    return report
            self._show_progress()
            await asyncio.sleep(pause)
            quiet_at = self._now() + _QUIET_SECONDS
            await self._wait(min(moments, default=None))
            pause = min(2 * pause, _LONGEST_PAUSE) if self._now() < quiet_at else _FIRST_PAUSE

    async def _look(self, judge: Judge) -> Report | None:
        size = 0

        async def before_decoding(length: int) -> None:
            nonlocal size
            size = length
            await self._shared.pacer.wait(self._namespace)
            self._shared.pacer.charge(2 * length)

        async with self._shared.reads.hold(self._namespace) as lower_to:
            self._is_stale = False
            seen = self._sighting_of(await self._access.read(before_decoding))
            if not isinstance(seen, Sighting):
                return seen
            # A large object keeps its share for a while, which bounds the rate at which a namespace's are read.
            if size < _SMALLEST_READ:
                lower_to(_SMALLEST_READ)
            if (report := await judge(seen)) is None and size >= _SMALLEST_READ:
                await asyncio.sleep(size / _BYTES_PER_SECOND)
            return report

    def _sighting_of(self, body: Object | None) -> Sighting | Report | None:
        """None if it has not changed."""
        if body is None or body["metadata"]["uid"] != self._uid:
            return self._lost()
        if body["metadata"]["resourceVersion"] == self._version:
            return None
        self._version = body["metadata"]["resourceVersion"]
        body = body | {"metadata": {key: value for key, value in body["metadata"].items() if key != "managedFields"}}
        if (text := encoded(body)) is None:
            raise TooLargeError
        verdict = verdict_on(body, self._access.collection.has_status)
        if field_at(body, "metadata.deletionTimestamp") and not verdict.is_final:
            return self._lost()
        self._progress, self._status = verdict.message, _status_of(body)
        self._pods.join(body)
        return Sighting(JsonText.of_chunks([text]), verdict, status=self._status)

    def _lost(self) -> Report:
        message = f"The {self._target} was deleted before the task had seen its end"
        return Report(Outcome.DISRUPTED, reason="ResourceDeleted", message=message)

    async def _check_for_pods(self, began: float, timeout: timedelta) -> Report | None:
        """A Job whose pods are refused, as by Pod Security, says so only in Events. A full quota is waited for."""
        async with self._shared.requests.hold(self._namespace):
            self._warning = warning = await self._pods.last_warning(self._target.kind, self._target.name)
        is_refused = warning and warning.reason.startswith("FailedCreate") and "exceeded quota" not in warning.message
        is_late = self._now() >= began + timeout.total_seconds()
        return self._not_started(timeout) if is_refused and is_late else None

    async def _check_start(self, stuck: tuple[float, str], timeout: timedelta) -> Report | None:
        await self._pods.refresh(whole=True)
        if self._pods.longest_stuck != stuck:
            return None
        return self._not_started(timeout).adding(await self._pods.why_stuck(stuck[1]))

    def _not_started(self, timeout: timedelta) -> Report:
        message = f"A pod of the {self._target} did not start within the startTimeout of {format_duration(timeout)}"
        return Report(Outcome.FAILED, reason=Stop.START_TIMEOUT, message=message)

    async def _read_final_pods(self) -> None:
        if not self._has_final_pods:
            await self._pods.refresh()
            self._has_final_pods = True

    async def _remove(self) -> None:
        await self._shared.background.sleep_until(self._late_until)
        if not await self._patiently(self._delete):
            return
        give_up_at = self._now() + self._pods.grace + self._shared.limits.lost_node.total_seconds()
        delays = pauses(_FIRST_PAUSE, _LONGEST_PAUSE)
        while self._now() < give_up_at:
            self._wake.clear()
            found = await self._patiently(self._find_paced)
            if not found or found["uid"] != self._uid:
                return
            self._version = found["resourceVersion"]
            await asyncio.sleep(next(delays))
            await self._wait(give_up_at)
        log.warning("The %s in %s is deleted, and has not gone yet", self._target, self._namespace)

    async def _delete(self) -> bool:
        """False if there is nothing to delete."""
        async with self._shared.requests.hold(self._namespace):
            if not await self._has_kind() or not (self._uid or self._adopt(await self._access.find())):
                return False
            assert self._uid
            await self._join()
            await self._access.delete(self._uid)
            return True

    async def _find_paced(self) -> Object | None:
        async with self._shared.requests.hold(self._namespace):
            return await self._access.find()

    async def _patiently(self, request: Callable[[], Awaitable[T]]) -> T:
        """Repeats a request through any outage. A refusal may pass too, as while a Role is replaced."""
        delays, patience = pauses(0.5, 10), self._shared.limits.lost_node.total_seconds()
        while True:
            try:
                answer = await request()
                self._refused_at = None
                return answer
            except (ApiError, TaskError) as error:
                self._is_stale = True
                if isinstance(error, TaskError) or not error.transient:
                    self._refused_at = self._refused_at or self._now()
                    reason = error.reason if isinstance(error, TaskError) else "Forbidden"
                    # Without its DagRun, the object is Kubernetes' own to delete.
                    if self._submission.run.removed or self._now() - self._refused_at >= patience:
                        raise TaskError(reason, one_line(error.message)) from None
                    if self._uid:
                        self._show(Stage.RUNNING, reason, one_line(error.message))
                await asyncio.sleep(max(next(delays), error.retry_after if isinstance(error, ApiError) else 0))

    async def _wait(self, until: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(until and max(until - self._now(), 0)):
                await self._wake.wait()

    def _show_progress(self) -> None:
        if self._pods.any_seen:
            self._warning = None
        trouble = self._pods.trouble or self._warning or Trouble("", self._progress)
        self._show(Stage.RUNNING, trouble.reason, f"Waits for the {self._target}. {trouble.message}".removesuffix(". "))

    def _show(self, stage: Stage, reason: str, message: str) -> None:
        if (seen := Observation(stage, self._uid, reason, message)) != self._shown:
            self._shown = seen
            self._observe(seen)


def _status_of(body: Object) -> str:
    """Short fields come first, so that a long list of conditions is cut and not the counts or the phase."""
    status, title = body.get("status"), f"The {body['kind']} {body['metadata']['name']}"
    if not status:
        return f"{title} had no status"
    if isinstance(status, dict):
        fields = islice(status.items(), _MOST_STATUS_FIELDS)
        status = dict(sorted(fields, key=lambda each: len(encoded(dict([each])) or b"")))
    return f"{title} had the status {one_line((encoded(status) or b'').decode())}"
