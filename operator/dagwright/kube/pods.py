"""Creating, following, stopping and removing task pods.

All requests about one pod are made one after another. Events may be late, repeated or missing: the first end that is
seen counts, and `resync` finds what the watch has missed. An unexpected error about one pod ends its attempt, and
affects no other.
"""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from dagwright.core.failures import INTERNAL_ERROR
from dagwright.core.launches import NO_RUN, Handle, Launch
from dagwright.core.outcomes import Ending, Observation, Stage
from dagwright.core.pauses import pauses
from dagwright.core.records import RunRecord
from dagwright.engine.background import Background, wait_at_most
from dagwright.engine.ports import Cancellable, Observer
from dagwright.kube.api import FENCE_SECONDS, METADATA_ONLY, Api, ApiError, path_of
from dagwright.kube.containers import Container, other_containers
from dagwright.kube.files import RunFiles, Workspaces
from dagwright.kube.isolation import isolated
from dagwright.kube.last_lines import needs_log, read_end_of_log, with_last_line
from dagwright.kube.logs import LogCopier, Source
from dagwright.kube.objects import Key, Object, key_of
from dagwright.kube.pod_events import confirm_exit, is_exit_in_doubt, uid_once_placed
from dagwright.kube.pod_specs import FINALIZER, Site, build_pod
from dagwright.kube.pod_states import STOP_DEADLINE, ended, read_pod, read_refusal, seconds
from dagwright.kube.removals import Removals
from dagwright.kube.return_files import EXITED_ANNOTATION, is_held_up
from dagwright.resources.base import RUN_ID_ANNOTATION, TASK_LABEL
from dagwright.resources.settings import Limits

_STRATEGIC = "application/strategic-merge-patch+json"
# A pod that has not obeyed its deadline this long after its grace period is deleted.
_STOP_TIMEOUT = 15
# For each Dag. Every request under way takes a connection, and a new one costs both sides more than the request.
_CREATES_AT_ONCE = 8
# Each may hold twice the size of an XCom.
_LOG_READS_AT_ONCE = 8
_LAST_LINES_OF_WORKER = 250
_WATCH_TIMEOUT = 5
# A failure is followed by the pod of a retry or an alert, whose start would compete with removing the failed one.
_FAILED_POD_SECONDS = 1
_NODE_LOST = "NodeLost"
_RUN_ID = re.compile(r"[0-9]{1,19}")

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class _Pod:
    namespace: str
    name: str
    run_id: int
    uid: str | None = None
    attempt: str | None = None
    seen: Observation | None = None
    inherited: bool = True
    """False once this operator is known to have created it."""
    is_worker: bool = False
    stray: bool = False
    """No attempt claims it. The engine is told nothing, since an attempt in another namespace may have its name."""
    unwanted: bool = False
    released: bool = False
    removed: bool = False
    """It is deleted and has no finalizer of ours, so nothing is left to ask about it."""
    gone: bool = False
    others: tuple[Container, ...] = ()
    """Its containers besides `main`."""
    was_running: bool = False
    outputs_stored: bool = False
    in_doubt: bool = False
    """It has exited, and its Events must tell whether it was stopped, or its log what it has returned."""
    maybe_created: bool = False
    """A create may have been carried out, though no answer to it is known."""
    maybe_late: bool = False
    """An earlier leader had no answer to its create, and so may still be sending it."""
    grace: int = 30
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps the requests about it in order."""
    wake: asyncio.Event = field(default_factory=asyncio.Event)
    lost_timer: Cancellable | None = None

    @property
    def path(self) -> str:
        return path_of("pods", self.namespace, self.name)

    @property
    def log_source(self) -> Source:
        started_at = self.seen.started_at if self.seen else None
        identity = self.namespace, self.name, self.run_id, self.inherited
        is_starting = not (self.was_running or started_at)
        node_lost = self.seen is not None and self.seen.reason == _NODE_LOST
        return Source(*identity, started_at, self.attempt, self.others, is_starting, node_lost)

    @property
    def stage(self) -> Stage:
        return self.seen.stage if self.seen else Stage.QUEUED

    async def wait_for_wake(self, longest: float) -> None:
        await wait_at_most(self.wake, longest)


class PodLauncher:
    def __init__(self, api: Api, site: Site, limits: Limits, logs: LogCopier, background: Background) -> None:
        self._api, self._site, self._limits, self._logs, self._background = api, site, limits, logs, background
        self._pods: dict[Key, _Pod] = {}
        self._short_of_quota: dict[str, dict[_Pod, None]] = {}
        self._assigning_users: set[str] = set()
        """The namespaces in which the cluster chooses a pod's user."""
        self._files, self._workspaces = RunFiles(api), Workspaces(api)
        self._creates: WeakValueDictionary[tuple[str, str], asyncio.Semaphore] = WeakValueDictionary()
        self._removals: dict[str, Removals] = defaultdict(partial(Removals, limits.pods))
        self._late_creates_until = 0.0
        self._log_reads = asyncio.Semaphore(_LOG_READS_AT_ONCE)

    def connect(self, observer: Observer) -> None:
        self._observer = observer

    def expect_late_creates(self) -> None:
        """The last leader may be frozen in the middle of a create. Keeping that pod's name taken makes it fail."""
        self._late_creates_until = self._background.now() + FENCE_SECONDS

    def start(self, launch: Launch) -> None:
        pod = self._track(launch.handle)
        pod.maybe_created = pod.maybe_late = launch.resumed
        self._enqueue(pod, partial(self._create, pod, launch))

    def watch(self, handle: Handle) -> None:
        pod = self._track(handle)
        if pod.seen:
            self._report(pod, pod.seen)
        else:
            self._enqueue(pod, partial(self._look_up, pod))

    def stop(self, handle: Handle) -> None:
        pod = self._unwanted(handle)
        self._enqueue(pod, partial(self._stop, pod))

    def note_outputs(self, handle: Handle) -> None:
        pod = self._track(handle)
        pod.outputs_stored = True
        self._enqueue(pod, partial(self._look_up, pod))

    def release(self, handle: Handle, keep_log: bool = True) -> None:
        pod = self._unwanted(handle)
        if not pod.released:
            pod.released = True
            self._enqueue(pod, partial(self._release, pod, keep_log))

    async def read_log(self, handle: Handle) -> bytes | None:
        pod = self._track(handle)
        if pod.gone or pod.log_source.node_lost:
            return None
        with isolated(f"read the log of the pod {pod.namespace}/{pod.name}"):
            async with self._log_reads:
                return await read_end_of_log(self._api, (pod.namespace, pod.name), _LAST_LINES_OF_WORKER)
        return None

    async def remove_files(self, run: RunRecord) -> None:
        await self._files.remove(run)

    def on_event(self, body: Object, deleted: bool = False) -> None:
        key = key_of(body)
        with isolated(f"handle the pod {'/'.join(key)}"):
            pod = self._pods.get(key) or (None if deleted else self._discover(body))
            if pod is None or pod.uid not in (None, body["metadata"]["uid"]):
                return
            pod.uid = body["metadata"]["uid"]
            pod.wake.set()
            with isolated(f"read the pod {'/'.join(key)}", partial(self._fail, pod)):
                self._read(pod, body, deleted)
            if deleted:
                self._vanished(pod)

    async def resync(self, namespace: str | None) -> str:
        """Lists the pods, and returns the resource version from which to watch them."""
        expected = {key: pod for key, pod in self._pods.items() if pod.uid and namespace in (None, pod.namespace)}
        async for page in self._api.pages(path_of("pods", namespace), labelSelector=TASK_LABEL):
            for body in page["items"] or ():
                expected.pop(key_of(body), None)
                self.on_event(body)
        for pod in expected.values():  # Gone, or someone has removed its label.
            self._enqueue(pod, partial(self._look_up, pod))
        return str(page["metadata"]["resourceVersion"])

    def forget_namespace(self, namespace: str) -> None:
        """Reports every pod of a deleted namespace as lost. The operator may no longer ask about them."""
        for pod in [pod for pod in self._pods.values() if pod.namespace == namespace]:
            self._vanished(pod)

    def _track(self, handle: Handle) -> _Pod:
        key = handle.namespace, handle.name
        pod = self._pods.get(key) or self._pods.setdefault(key, _Pod(*key, handle.run_id))
        pod.uid, pod.is_worker, pod.stray = pod.uid or handle.uid, handle.is_worker, False
        if handle.attempt:
            pod.run_id, pod.attempt = handle.run_id, handle.attempt
        return pod

    def _unwanted(self, handle: Handle) -> _Pod:
        pod = self._track(handle)
        pod.unwanted = True
        pod.wake.set()
        return pod

    def _discover(self, body: Object) -> _Pod | None:
        """Tracks a pod from before a restart, and removes one that no attempt claims. Ignores one without a run id."""
        metadata = body["metadata"]
        mark = (metadata.get("annotations") or {}).get(RUN_ID_ANNOTATION, "")
        if not (_RUN_ID.fullmatch(mark) and int(mark) < 2**63):
            return None
        handle = Handle(metadata["namespace"], metadata["name"], int(mark), metadata["uid"])
        if self._observer.knows(handle.namespace, handle.name):
            return self._track(handle)
        if FINALIZER in metadata.get("finalizers", ()) or "deletionTimestamp" not in metadata:
            self.release(handle, keep_log=handle.run_id != NO_RUN and read_pod(body).stage is Stage.ENDED)
            pod = self._pods[key_of(body)]
            pod.stray, pod.others = True, other_containers(body)
        return None

    def _read(self, pod: _Pod, body: Object, deleted: bool) -> None:
        others_before, pod.others = pod.others, other_containers(body)
        pod.grace = body["spec"].get("terminationGracePeriodSeconds", pod.grace)
        if not (pod.released or pod.in_doubt):
            seen = read_pod(body, pod.outputs_stored)
            if (
                seen.ending is Ending.EXITED
                and pod.stage is not Stage.ENDED
                and (is_exit_in_doubt(body) or needs_log(body, seen))
            ):
                pod.in_doubt = True
                self._enqueue(pod, partial(self._confirm_exit, pod, body, seen))
            elif seen != pod.seen or (pod.others != others_before and seen.stage is not Stage.ENDED):
                self._report(pod, seen)
            if seen.stage is Stage.RUNNING and is_held_up(body):
                self._enqueue(pod, partial(self._set_deadline, pod, {"annotations": {EXITED_ANNOTATION: "true"}}))
        if deleted or pod.lost_timer or pod.released:
            return
        if deadline := seconds(body["metadata"].get("deletionTimestamp")):
            lost = ended(pod.uid, Ending.DISRUPTED, _NODE_LOST, "The pod was told to stop, and its node never answered")
            moment = deadline + self._limits.lost_node.total_seconds()
            pod.lost_timer = self._background.at(moment, partial(self._report, pod, lost))

    async def _confirm_exit(self, pod: _Pod, body: Object, seen: Observation) -> None:
        if is_exit_in_doubt(body):
            seen = await confirm_exit(self._api, body, seen, self._background.now())
        if needs_log(body, seen):
            async with self._log_reads:
                seen = await with_last_line(self._api, body, seen, self._limits.value_bytes)
        self._report(pod, seen)

    def _fail(self, pod: _Pod, cause: str) -> None:
        """Ends the attempt without a retry, which would meet the same error and could overlap with this pod."""
        if not pod.released:
            self._report(pod, ended(pod.uid, Ending.REFUSED, INTERNAL_ERROR, cause))

    def _report(self, pod: _Pod, seen: Observation) -> None:
        if seen.stage < pod.stage or (pod.stage is Stage.ENDED and seen is not pod.seen):
            return
        pod.seen = seen
        pod.was_running |= seen.stage is Stage.RUNNING
        has_output = pod.was_running or any(each.has_started for each in pod.others)
        if has_output and seen.stage is not Stage.ENDED and not (pod.released or pod.run_id == NO_RUN):
            self._logs.running(pod.log_source)
        if not pod.stray:
            self._observer.observe(pod.name, seen)

    def _vanished(self, pod: _Pod) -> None:
        pod.gone = True
        if pod.uid:
            self._report(pod, ended(pod.uid, Ending.DISRUPTED, "PodLost", "The pod has vanished"))
        else:
            self._report(pod, ended(None, Ending.NEVER_RAN, "NeverCreated", "The pod was never created"))
        if pod.released and not pod.lock.locked():
            self._forget(pod)

    def _forget(self, pod: _Pod) -> None:
        self._pods.pop((pod.namespace, pod.name), None)
        if waiting := self._short_of_quota.get(pod.namespace):
            next((other for other in waiting if not other.wake.is_set()), pod).wake.set()

    def _enqueue(self, pod: _Pod, step: Callable[[], Awaitable[None]]) -> None:
        """Runs the step after the pod's earlier ones."""

        def give_up(cause: str | None = None) -> None:
            self._short_of_quota.get(pod.namespace, {}).pop(pod, None)
            if pod.released:
                self._forget(pod)  # The next resync finds it, and tries again.
            elif cause:
                self._fail(pod, cause)

        async def run() -> None:
            async with pod.lock:
                with isolated(f"handle the pod {pod.namespace}/{pod.name}", give_up):
                    try:
                        await step()
                    except ApiError as error:
                        log.error("Cannot handle the pod %s/%s: %s", pod.namespace, pod.name, error.message)
                        give_up()

        self._background.spawn(run())

    async def _create(self, pod: _Pod, launch: Launch) -> None:
        body = build_pod(launch, self._site, pod.namespace not in self._assigning_users)
        creates = self._creates.setdefault((pod.namespace, launch.run.dag), asyncio.Semaphore(_CREATES_AT_ONCE))
        delays = pauses(longest=10)
        while not (pod.uid or pod.unwanted):
            if pod.wake.is_set():  # A pod has gone, and the quota's count follows within moments.
                delays = pauses(longest=10)
            pod.wake.clear()
            if pod.maybe_created and await self._find_earlier_create(pod):
                break
            try:
                if launch.files:
                    await self._files.provide(launch)
                if launch.workspace and launch.task.uses_workspace:
                    await self._workspaces.provide(launch.run, launch.workspace)
                async with creates:
                    await self._removals[pod.namespace].catch_up()
                    if pod.uid or pod.unwanted:
                        break
                    await self._after_create(pod, await self._post(launch, body))
            except ApiError as error:
                pod.maybe_created = error.status in (0, 504)
                await self._after_failed_create(pod, launch, error, next(delays))
                if pod.stage is Stage.ENDED:
                    break
        self._short_of_quota.get(pod.namespace, {}).pop(pod, None)

    async def _post(self, launch: Launch, body: Object) -> Object:
        """A pod that admission refuses is offered again without Dagwright's choice of user, which OpenShift refuses."""
        namespace = launch.run.namespace
        # By default the API server drops a misspelled field, and the task would run without it.
        strict, path = {"fieldValidation": "Strict"}, path_of("pods", namespace)
        post = partial(self._api.attempt, "POST", path, params=strict, headers=METADATA_ONLY, fenced=True)
        try:
            created: Object = await post(body)
        except ApiError as error:
            is_refused = error.status in (400, 403, 422) and read_refusal(error.status, error.message).ending
            if not is_refused or (other := build_pod(launch, self._site, choose_user=False)) == body:
                raise
            try:
                created = await post(other)
            except ApiError as second:
                # Pod Security and OpenShift name the user only where that is what they object to.
                raise (error if "runAsUser" in second.message else second) from None
            self._assigning_users.add(namespace)
        return created

    async def _find_earlier_create(self, pod: _Pod) -> bool:
        """Whether the pod has had a node. Someone may have removed it since, finalizer and all, after it had run."""
        if uid := await uid_once_placed(self._api, pod.namespace, pod.name):
            pod.uid = pod.uid or uid
            await self._look_up(pod)
        return uid is not None

    async def _after_create(self, pod: _Pod, created: Object) -> None:
        """Waits until the watch has shown the pod, so that pods are created no faster than their events arrive."""
        pod.uid, pod.inherited = created["metadata"]["uid"], False
        self._short_of_quota.get(pod.namespace, {}).pop(pod, None)
        if pod.seen is None or pod.seen.uid is None:
            self._report(pod, Observation(Stage.QUEUED, pod.uid))
            await pod.wait_for_wake(_WATCH_TIMEOUT)

    async def _after_failed_create(self, pod: _Pod, launch: Launch, error: ApiError, delay: float) -> None:
        # Admission comes before the check of the name, so any refusal may hide that the pod exists.
        found = None if error.transient else await self._api.retry_until_done("GET", pod.path, accept=(403, 404))
        if found and _is_pod_of(launch, found["metadata"]):
            self.on_event(found)
        elif found:
            self._report(pod, ended(None, Ending.REFUSED, "NameTaken", f"Another pod is called {pod.name}"))
        elif error.transient or error.status == 409:
            self._report(pod, Observation(Stage.QUEUED, None, "ApiUnavailable", error.message))
            await asyncio.sleep(max(delay, error.retry_after))
        elif not pod.uid:
            self._report(pod, read_refusal(error.status, error.message))
            if pod.stage is Stage.QUEUED:
                self._short_of_quota.setdefault(pod.namespace, {})[pod] = None
                await pod.wait_for_wake(delay)

    async def _look_up(self, pod: _Pod) -> None:
        found = None if pod.removed else await self._api.retry_until_done("GET", pod.path, accept=(404,))
        if found and pod.uid in (None, found["metadata"]["uid"]):
            self.on_event(found)
        else:
            self._vanished(pod)
            if pod.released:
                self._forget(pod)

    async def _stop(self, pod: _Pod) -> None:
        if pod.stage is not Stage.ENDED:
            await self._look_up(pod)
        # Once the pod has a node, any of its containers may have written a log that its status does not show yet.
        if pod.stage in (Stage.STARTING, Stage.RUNNING):
            await self._set_deadline(pod, {})
        else:
            await self._delete_if_running(pod)

    async def _set_deadline(self, pod: _Pod, metadata: Object) -> None:
        """Stops the pod in the way that keeps its log."""
        patch = {"metadata": {"uid": pod.uid, **metadata}, "spec": {"activeDeadlineSeconds": STOP_DEADLINE}}
        refusals = (400, 403, 404, 409, 422)
        if await self._api.retry_until_done("PATCH", pod.path, patch, content_type=_STRATEGIC, accept=refusals):
            moment = self._background.now() + pod.grace + _STOP_TIMEOUT
            self._background.at(moment, partial(self._enqueue, pod, partial(self._delete_if_running, pod)))
        else:
            await self._delete_if_running(pod)

    async def _delete_if_running(self, pod: _Pod) -> None:
        if pod.stage is not Stage.ENDED:
            await self._delete(pod, {})

    async def _delete(self, pod: _Pod, options: Object) -> None:
        options["preconditions"] = {"uid": pod.uid}
        if not await self._api.retry_until_done("DELETE", pod.path, options, accept=(404, 409), headers=METADATA_ONLY):
            pod.gone = True

    async def _release(self, pod: _Pod, keep_log: bool) -> None:
        if pod.lost_timer:
            pod.lost_timer.cancel()
        removals = self._removals[pod.namespace]
        if pod.uid and keep_log:
            with removals.counting():
                await self._logs.finish(pod.log_source)
        if pod.uid and (wait := self._seconds_to_keep(pod)) > 0:
            await asyncio.sleep(wait)  # Not counted, so that no new pod waits for it.
        with removals.counting():
            await self._remove(pod)

    def _seconds_to_keep(self, pod: _Pod) -> float:
        has_failed = not pod.gone and not pod.others and pod.seen and pod.seen.exit_code
        for_late_creates = self._late_creates_until - self._background.now() if pod.maybe_late else 0
        return max(for_late_creates, _FAILED_POD_SECONDS if has_failed else 0)

    async def _remove(self, pod: _Pod) -> None:
        if pod.uid and not pod.gone:
            # With nothing left to stop, there is no reason to wait for the kubelet.
            has_exited = pod.seen is not None and pod.seen.exit_code is not None
            idle = not pod.others and (has_exited or (pod.is_worker and pod.stage is not Stage.ENDED))
            async with self._removals[pod.namespace].limit:
                # Deleting before the finalizer is removed costs two writes of the pod. The other order costs three.
                try:
                    await self._delete(pod, {"gracePeriodSeconds": 0} if idle else {})
                except ApiError:
                    await remove_finalizer(self._api, pod.path, pod.uid)  # So that someone else can delete it.
                    raise
                await remove_finalizer(self._api, pod.path, pod.uid)
            pod.removed = True
        if pod.gone or not pod.uid:
            self._forget(pod)


def _is_pod_of(launch: Launch, metadata: Object) -> bool:
    if not launch.is_owned:
        return (metadata.get("annotations") or {}).get(RUN_ID_ANNOTATION) == str(NO_RUN)
    return any(owner["uid"] == launch.run.uid for owner in metadata.get("ownerReferences", ()))


async def remove_finalizer(api: Api, path: str, uid: str) -> None:
    patch = {"metadata": {"uid": uid, "$deleteFromPrimitiveList/finalizers": [FINALIZER]}}
    await api.retry_until_done(
        "PATCH", path, patch, content_type=_STRATEGIC, accept=(404, 409, 422), headers=METADATA_ONLY
    )
