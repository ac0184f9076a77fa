"""Failing a task whose object gets no pod, or has one that does not start, within the task's `startTimeout`."""

from datetime import timedelta

from dagwright.core.fair_queue import FairQueue
from dagwright.core.outcomes import Report
from dagwright.core.records import Outcome, Stop
from dagwright.core.resource.port import Submission
from dagwright.engine.background import Clock
from dagwright.kube.owned_pods import OwnedPods, Trouble
from dagwright.resources.values import format_duration

# A controller that has made no pod after this long may have said why in an Event.
_FIRST_POD_SECONDS = 10


class StartCheck:
    def __init__(self, submission: Submission, pods: OwnedPods, requests: FairQueue, now: Clock) -> None:
        self._target, self._namespace = submission.target, submission.run.namespace
        self._pods, self._requests, self._now = pods, requests, now
        self._timeout, self._deadline = timedelta(), 0.0
        self._pod_checks: list[float] = []
        self.warning: Trouble | None = None
        """Why the object has no pod, as its Events tell."""
        self.next_at: float | None = None
        """When `check` is due again, if nothing changes."""

    def begin(self, timeout: timedelta) -> None:
        self._timeout, self._deadline = timeout, self._now() + timeout.total_seconds()
        if self._target.workload:
            self._pod_checks = sorted([self._deadline, self._now() + _FIRST_POD_SECONDS])

    async def check(self, needs_pod: bool) -> Report | None:
        """Gives the failure, if there is one by now."""
        if self._pods.any_seen:
            self._pod_checks = []
        if self._pod_checks and self._pod_checks[0] <= self._now():
            del self._pod_checks[0]
            if needs_pod and await self._is_refused() and self._now() >= self._deadline:
                return self._not_started()
        moments = self._pod_checks[:1]
        if stuck := self._pods.longest_stuck:
            moments.append(deadline := stuck[0] + self._timeout.total_seconds())
            if deadline <= self._now():
                await self._pods.refresh(whole=True)
                if self._pods.longest_stuck == stuck:
                    return self._not_started().adding(await self._pods.why_stuck(stuck[1]))
        self.next_at = min(moments, default=None)
        return None

    async def _is_refused(self) -> bool:
        """A Job whose pods are refused, as by Pod Security, says so only in Events. A full quota is waited for."""
        async with self._requests.hold(self._namespace):
            self.warning = found = await self._pods.last_warning(self._target.kind, self._target.name)
        return found is not None and found.reason.startswith("FailedCreate") and "exceeded quota" not in found.message

    def _not_started(self) -> Report:
        timeout = format_duration(self._timeout)
        message = f"A pod of the {self._target} did not start within the startTimeout of {timeout}"
        return Report(Outcome.FAILED, reason=Stop.START_TIMEOUT, message=message)
