"""The DagRuns, statuses and Events that the engine writes."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from typing import NoReturn

from dagwright.core.failures import INTERNAL_ERROR, TaskError
from dagwright.core.names import label_value
from dagwright.core.pauses import pauses
from dagwright.core.records import RunRecord
from dagwright.engine.background import Background, wait_at_most
from dagwright.engine.ports import NameTakenError, Ref
from dagwright.engine.run_status import rfc3339
from dagwright.kube.api import METADATA_ONLY, Api, ApiError, path_of
from dagwright.kube.isolation import isolated
from dagwright.kube.objects import Object
from dagwright.resources.base import API_VERSION, DAG_LABEL, GROUP, RUN_ID_ANNOTATION
from dagwright.resources.status import DagRunStatus, State, Status
from dagwright.resources.values import format_time

_EVENTS_QUEUED = 1000
# Nothing waits for an Event, so the pod that follows the same change, such as an alert's, reaches the API server first.
_EVENT_DELAY = 1
_FLUSH_TIMEOUT = 0.5

log = logging.getLogger(__name__)


class ResourceWriter:
    def __init__(self, api: Api, background: Background) -> None:
        self._api, self._background = api, background
        # By namespace. Many runs at once must not crowd out the requests that start pods.
        self._limits: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(4))
        self._events: set[asyncio.Task[None]] = set()
        self._flushing = asyncio.Event()

    async def create_run(self, run: RunRecord) -> str:
        with isolated(
            f"create the DagRun {run.namespace}/{run.name}", _raise_internal_error, expected=(TaskError, NameTakenError)
        ):
            return await self._create_run(run)

    async def _create_run(self, run: RunRecord) -> str:
        labels = {DAG_LABEL: label_value(run.dag), f"{GROUP}/run-type": run.run_type.value}
        metadata = {"name": run.name, "labels": labels, "annotations": {RUN_ID_ANNOTATION: str(run.id)}}
        spec = {"dag": run.dag, "logicalDate": rfc3339(run.logical_date), "params": _as_kubernetes_holds(run.conf)}
        body = {"apiVersion": API_VERSION, "kind": "DagRun", "metadata": metadata, "spec": spec}
        delays = pauses(longest=30)
        while True:
            try:
                async with self._limits[run.namespace]:
                    made = await self._api.retry_until_done(
                        "POST", path_of("dagruns", run.namespace), body, accept=(409,)
                    )
                    made = made or await self._api.retry_until_done(
                        "GET", path_of("dagruns", run.namespace, run.name), accept=(404,)
                    )
            except ApiError as error:
                if error.status != 403 or "being terminated" in error.message:
                    raise TaskError("DagRunRefused", error.message) from None
                log.error("Waiting to create the DagRun %s/%s: %s", run.namespace, run.name, error.message)
                made = None
            if made and made["metadata"].get("annotations", {}).get(RUN_ID_ANNOTATION) != str(run.id):
                raise NameTakenError(_is_same_run(made, body))
            if made:
                return str(made["metadata"]["uid"])
            await asyncio.sleep(next(delays))

    async def delete(self, ref: Ref) -> None:
        options = {"preconditions": {"uid": ref.uid}}
        with isolated(f"delete the {ref.kind} {ref.namespace}/{ref.name}"):
            await self._api.retry_until_done("DELETE", _path_of(ref), options, accept=(400, 403, 404, 409, 422))

    async def write_status(self, ref: Ref, status: Status) -> None:
        path = _path_of(ref) + "/status"
        with isolated(f"write the status of {ref.kind} {ref.namespace}/{ref.name}"):
            patch = [
                {"op": "test", "path": "/metadata/uid", "value": ref.uid},
                {"op": "add", "path": "/status", "value": _as_kubernetes_holds(status.model_dump(exclude_none=True))},
            ]
            kind, accept = "application/json-patch+json", [404]
            if isinstance(status, DagRunStatus) and status.counts.get(State.WAITING):
                # So an action that is still to be handled is newer than every request for approval that the status
                # covers. If the spec has changed, handling that change writes the status again.
                patch.insert(1, {"op": "test", "path": "/metadata/generation", "value": status.observed_generation})
                accept.append(422)
            await self._api.retry_until_done(
                "PATCH", path, patch, content_type=kind, accept=tuple(accept), headers=METADATA_ONLY
            )

    def announce(self, ref: Ref, reason: str, message: str, warning: bool) -> None:
        now = format_time(self._background.now())
        event = {
            "metadata": {"generateName": f"{ref.name[:200].rstrip('.-')}-"},
            "involvedObject": {"apiVersion": "v1" if ref.kind == "ConfigMap" else API_VERSION, **ref._asdict()},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": "dagwright"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }

        async def post() -> None:
            await wait_at_most(self._flushing, _EVENT_DELAY)
            async with self._limits[ref.namespace]:
                with isolated("post an Event"), contextlib.suppress(ApiError):
                    await self._api.attempt("POST", path_of("events", ref.namespace), event, headers=METADATA_ONLY)

        if len(self._events) < _EVENTS_QUEUED:
            self._events.add(posting := self._background.spawn(post()))
            posting.add_done_callback(self._events.discard)

    async def flush_events(self) -> None:
        """Before a stop: posts the Events that still wait, since the next leader will not repeat them."""
        self._flushing.set()
        if self._events:
            await asyncio.wait(self._events, timeout=_FLUSH_TIMEOUT)


def _path_of(ref: Ref) -> str:
    return path_of(f"{ref.kind.lower()}s", ref.namespace, ref.name)


def _is_same_run(found: Object, wanted: Object) -> bool:
    metadata = found["metadata"]
    return (
        RUN_ID_ANNOTATION in metadata.get("annotations", {})
        and wanted["metadata"]["labels"].items() <= metadata.get("labels", {}).items()
        and all(found["spec"].get(field) == wanted["spec"][field] for field in ("dag", "logicalDate"))
    )


def _raise_internal_error(cause: str) -> NoReturn:
    raise TaskError(INTERNAL_ERROR, cause)


def _as_kubernetes_holds(value: object) -> object:
    """Integers past 64 bits are shown as text. The database has a run's params and results exactly."""
    if isinstance(value, dict):
        return {key: _as_kubernetes_holds(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_kubernetes_holds(item) for item in value]
    return str(value) if isinstance(value, int | float) and abs(value) >= 2**63 else value
