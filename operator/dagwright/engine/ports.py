"""What the engine needs from the world: Kubernetes, or this machine."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, Protocol

from dagwright.core.json_text import JsonText
from dagwright.core.launches import Handle, Launch
from dagwright.core.outcomes import Observation, Report
from dagwright.core.records import AttemptRecord, RunRecord
from dagwright.core.targets import Target
from dagwright.core.verdicts import Verdict
from dagwright.resources.status import Status


class Ref(NamedTuple):
    kind: str
    namespace: str
    name: str
    uid: str


class Observer(Protocol):
    """The engine, as a launcher sees it."""

    def observe(self, name: str, seen: Observation) -> None:
        """Observations may repeat, and may come late."""

    def knows(self, namespace: str, name: str) -> bool:
        """Whether the attempt is live. A pod that is not may be removed."""


class Launcher(Protocol):
    """Starts pods, or local processes in their place. It retries by itself, and reports an end for each."""

    def connect(self, observer: Observer) -> None: ...

    def start(self, launch: Launch) -> None:
        """Creates the pod or process, unless one of that name exists."""

    def watch(self, handle: Handle) -> None:
        """Reports on one that was started before a restart, or before its task was due. Never creates it."""

    def stop(self, handle: Handle) -> None: ...

    def release(self, handle: Handle, keep_log: bool = True) -> None:
        """Its outcome is committed, so it may go."""

    async def remove_files(self, run: RunRecord) -> None:
        """The run has ended, and no attempt needs its Dag's files."""


@dataclass(frozen=True, slots=True)
class Submission:
    """An attempt of a `resource` task."""

    run: RunRecord
    attempt: AttemptRecord
    target: Target
    resumed: bool
    """An earlier operator may have sent its manifest."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """An object as it is now, and what its kind's own rules make of that."""

    text: JsonText
    verdict: Verdict
    is_real: bool = True
    """False where there is no cluster, and this is only the manifest."""
    status: str = ""
    """A sentence that quotes the start of its status."""


Judge = Callable[[Sighting], Awaitable[Report | None]]


class OutsideObject(Protocol):
    """The object of one attempt. `submit` and `follow` retry by themselves, raise TaskError, and may be cancelled."""

    async def submit(self, manifest: dict[str, Any]) -> None:
        """Sends the manifest, unless the attempt has created its object already."""

    async def follow(self, judge: Judge, start_timeout: timedelta) -> Report:
        """Asks `judge` after each change until it decides, or the object has gone or cannot start. Never sends it."""

    async def close(self, delete: bool, is_urgent: bool) -> Observation:
        """Stores the log, and waits until a deleted object has gone. The end has a reason if it could not be deleted.

        `is_urgent` says that the object is still at work, so that deleting it should not wait long for its log.
        """


class OutsideObjects(Protocol):
    def open(self, submission: Submission, observe: Callable[[Observation], None]) -> OutsideObject:
        """`observe` gets the object's uid, and what the attempt waits for."""


class NameTakenError(Exception):
    """A DagRun that is not this run's has its name."""

    def __init__(self, is_same_run: bool) -> None:
        self.is_same_run = is_same_run
        """Dagwright made that one for the same purpose, and the database has since lost it."""


class Cluster(Protocol):
    """The resources that the engine writes. Each method retries until it is done."""

    async def create_run(self, run: RunRecord) -> str:
        """Creates or finds the DagRun, and gives its uid. Raises NameTakenError, or TaskError if it is refused."""

    async def delete(self, ref: Ref) -> None:
        """Leaves a later resource of the same name alone."""

    async def write_status(self, ref: Ref, status: Status) -> None: ...

    def announce(self, ref: Ref, reason: str, message: str, warning: bool) -> None:
        """Posts an Event, which may be lost."""


class Cancellable(Protocol):
    def cancel(self) -> object: ...
