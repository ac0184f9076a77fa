"""Sends a batch of notifications to one receiver, in a pod that belongs to no run.

The launcher of task pods creates it, so it gets the same defaults and security context, and one that nobody
claims after a crash is removed like any other. It counts against no limit on tasks, and has no token.
"""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from dagwright.core.deliveries import Receipt
from dagwright.core.launches import NO_RUN, Handle, Launch
from dagwright.core.outcomes import Ending, Observation, Stage
from dagwright.core.records import RunRecord, RunType
from dagwright.engine.ports import Launcher
from dagwright.resources.task import Task

POD_PREFIX = "dagwright-notify"
# With -P, a json.py in the working directory is not imported.
COMMAND = ("python3", "-P", "-m", "dagwright.sender")
_SECONDS_TO_START = 300
# The program stops sooner by itself.
_SECONDS_TO_RUN = 60


@dataclass(frozen=True)
class Batch:
    namespace: str
    pod: str
    connection: str
    letters: list[dict[str, Any]]
    resumed: bool = False
    """An earlier operator may have started its pod."""
    on_wait: Callable[[str], None] = lambda why: None
    """Hears why the pod does not start yet."""


class Sender(Protocol):
    async def send(self, batch: Batch) -> list[Receipt]:
        """One try, which always ends. Gives a receipt for each letter."""

    def release(self, batch: Batch) -> None:
        """The receipts are committed, so the pod may go."""


@dataclass
class _Pod:
    namespace: str
    observations: asyncio.Queue[Observation] = field(default_factory=asyncio.Queue)


class PodSender:
    """The `Sender` that starts a pod for each batch, and the `Observer` of those pods."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._pods: dict[str, _Pod] = {}

    def observe(self, name: str, seen: Observation) -> None:
        if pod := self._pods.get(name):
            pod.observations.put_nowait(seen)

    def knows(self, namespace: str, name: str) -> bool:
        pod = self._pods.get(name)
        return pod is not None and pod.namespace == namespace

    async def send(self, batch: Batch) -> list[Receipt]:
        pod = self._pods[batch.pod] = _Pod(batch.namespace)
        self._launcher.start(_launch(batch))
        seen = Observation(Stage.QUEUED)
        try:
            async with asyncio.timeout(_SECONDS_TO_START) as limit:
                # A missing Secret or image is an answer, while quota and nodes are worth waiting for.
                while not (seen.stage is Stage.ENDED or (seen.stage is Stage.STARTING and seen.reason)):
                    seen = await pod.observations.get()
                    if seen.stage is Stage.RUNNING:
                        limit.reschedule(asyncio.get_running_loop().time() + _SECONDS_TO_RUN)
                    elif seen.stage is Stage.QUEUED and seen.reason:
                        batch.on_wait(_why_undelivered(seen))
        except TimeoutError:
            pass
        return _receipts(batch, seen) or [Receipt(_why_undelivered(seen))] * len(batch.letters)

    def release(self, batch: Batch) -> None:
        self._pods.pop(batch.pod, None)
        self._launcher.release(Handle(batch.namespace, batch.pod, NO_RUN), keep_log=False)


def encoded(letters: object) -> bytes:
    return json.dumps(letters, ensure_ascii=False).encode(errors="replace")


def _launch(batch: Batch) -> Launch:
    limits = {"timeout": f"{_SECONDS_TO_RUN}s", "startTimeout": f"{_SECONDS_TO_START}s"}
    fields = {"name": POD_PREFIX, "command": list(COMMAND), "connections": [batch.connection]}
    env = {"DAG_CONNECTION": batch.connection, "DAG_LETTERS": encoded(batch.letters).decode()}
    # Its pod's name stands in for the Dag's, so that it queues behind no other pod's create.
    nobody = RunRecord(NO_RUN, batch.namespace, batch.pod, batch.pod, RunType.MANUAL, 0)
    return Launch(batch.pod, nobody, Task.model_validate(fields | limits), env, {}, resumed=batch.resumed)


def _receipts(batch: Batch, seen: Observation) -> list[Receipt]:
    """Empty unless the program has written one for each letter. A pod in the tenant's namespace may say anything."""
    try:
        return [
            Receipt(str(error)[:200], tuple(letter["body"]["to"][at] for at in set(reached or ())), reached is None)
            for letter, (error, reached) in zip(batch.letters, json.loads(seen.returned), strict=True)
        ]
    except (ValueError, TypeError, LookupError, RecursionError):
        return []


def _why_undelivered(seen: Observation) -> str:
    if seen.reason == "StartError":  # The runtime's message may quote a value of the Secret.
        return (
            "its pod could not start python3. Check the operator's pods.senderImage, and that the Secret has only text"
        )
    if seen.reason == "OOMKilled":
        return "its pod ran out of memory. Raise the limit in the operator's pods.template, or in the LimitRange"
    if seen.reason:
        return f"its pod has {seen.reason}: {seen.message[:500]}"
    if seen.ending is Ending.EXITED:
        return f"its pod exited with {seen.exit_code}, and left no receipt. Does pods.senderImage have Dagwright?"
    return f"its pod did not {'finish' if seen.stage >= Stage.RUNNING else 'start'} in time"
