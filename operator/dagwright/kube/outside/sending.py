"""Creating, applying or patching one object. A create takes effect once for an attempt, also across a restart."""

import asyncio
from collections.abc import Callable

from dagwright.core.failures import FatalError, TaskError
from dagwright.core.fair_queue import FairQueue
from dagwright.core.outcomes import Stage
from dagwright.core.pauses import pauses
from dagwright.core.resource.port import Submission
from dagwright.core.resource.targets import ATTEMPT_ANNOTATION, INSTANCE_ANNOTATION
from dagwright.core.resource.verdicts import one_line
from dagwright.engine.background import Background
from dagwright.kube.api import FENCE_SECONDS, Api, ApiError
from dagwright.kube.objects import Object
from dagwright.kube.outside.access import Access
from dagwright.kube.outside.watching import MOST_WATCHES, ObjectWatch
from dagwright.kube.pod_events import list_events
from dagwright.kube.pod_states import read_quota_refusal
from dagwright.resources.base import RUN_LABEL

# Server-side apply answers an unknown field with status 500.
_INVALID_APPLY = "failed to create typed patch object"


class Submitter:
    def __init__(
        self,
        submission: Submission,
        access: Access,
        watch: ObjectWatch,
        api: Api,
        requests: FairQueue,
        background: Background,
        late_creates_until: float,
    ) -> None:
        self._target, self._namespace = submission.target, submission.run.namespace
        self._attempt = submission.attempt.name
        self._access, self._watch, self._api = access, watch, api
        self._requests, self._background = requests, background
        self.uid = submission.attempt.uid
        self.maybe_sent = self._must_find_create = submission.resumed
        """A request may have been carried out, though no answer to it is known."""
        self.late_until = late_creates_until if submission.resumed and not self.uid else 0
        """Until then such a request may yet take effect."""
        self._sending: asyncio.Task[None] | None = None

    async def submit(self, manifest: Object, on_wait: Callable[[str, str], None]) -> None:
        """Returns once `uid` is known. `on_wait` gets the reason and the message of each delay."""
        delays = pauses(longest=10)
        while not self.uid:
            try:
                wait, retry_after = await self._try_to_submit(manifest), 0.0
            except ApiError as error:
                wait, retry_after = self._after_refusal(error), error.retry_after
            if wait:
                on_wait(*wait)
                await asyncio.sleep(max(next(delays), retry_after))

    async def settle(self) -> None:
        """Waits for the request that a cancelled `submit` has left under way."""
        if self._sending:
            await asyncio.wait([self._sending])

    async def _try_to_submit(self, manifest: Object) -> tuple[str, str] | None:
        """Gives the reason and the message if it has to wait."""
        await self._access.resolve()
        if self._must_find_create and self._target.creates and await self.find_earlier_create():
            return None
        self._must_find_create = False
        await self._access.check_rights()
        if not await self._watch.join(may_wait=True):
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
        """The request goes on if this is cancelled, so that `settle` learns whether there is something to delete."""
        errors: list[Exception] = []

        async def send() -> None:
            try:
                self.uid = (await self._access.send(manifest))["uid"]
            except FatalError:
                raise
            except Exception as error:
                errors.append(error)
                if isinstance(error, ApiError) and error.status in (0, 502, 504):
                    self.late_until = self._background.now() + FENCE_SECONDS
                if error.transient if isinstance(error, ApiError) else not isinstance(error, TaskError):
                    self.maybe_sent = self._must_find_create = True

        async with self._requests.hold(self._namespace):
            self._sending = self._background.spawn(send())
            await asyncio.wait([self._sending])
        if errors:
            raise errors[0]

    async def _after_name_taken(self, found: Object, manifest: Object) -> tuple[str, str] | None:
        marks, own = found.get("annotations") or {}, manifest["metadata"]["annotations"]
        if self.adopt(found):
            return None
        if marks.get(INSTANCE_ANNOTATION) != own[INSTANCE_ANNOTATION]:
            run = (found.get("labels") or {}).get(RUN_LABEL)
            maker = f"the run {run} has created" if run else "this task did not create"
            # Applying one that has ended would not run it again.
            advice = "have its task remove it with `keep: never`" if self._target.workload else "use `action: apply`"
            message = f"There is a {self._target} already, which {maker}. Leave its name out, or {advice}"
            raise TaskError("AlreadyExists", message)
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

    def adopt(self, found: Object | None) -> bool:
        if found and (found.get("annotations") or {}).get(ATTEMPT_ANNOTATION) == self._attempt:
            self.uid = found["uid"]
        return self.uid is not None

    async def find_earlier_create(self) -> bool:
        """Whether the object exists or has existed. Someone may have deleted it, after it had done its work."""
        target, unique = self._target, self._attempt.rpartition("-")[2]
        if not self.adopt(await self._access.find()) and target.name.endswith(unique):
            for event in await list_events(self._api, self._namespace, target.name, target.kind) or ():
                self.uid = self.uid or event["involvedObject"].get("uid")
        return self.uid is not None
