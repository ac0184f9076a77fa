"""What the executor of `resource` tasks needs from the world: Kubernetes, or this machine."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

from dagwright.core.json_text import JsonText
from dagwright.core.outcomes import Observation, Report
from dagwright.core.records import AttemptRecord, RunRecord
from dagwright.core.resource.targets import Target
from dagwright.core.resource.verdicts import Verdict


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
