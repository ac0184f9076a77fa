"""Triggers: what a deferred task waits for. `runtime/deferral.py` runs them."""

from __future__ import annotations

import abc
import dataclasses
import datetime as dt
from collections.abc import AsyncIterator, Mapping
from typing import Any

from dagwright.sdk.operators.base import LoggingMixin


class TriggerEvent:
    ends_as: str | None = None
    """The state in which this event ends the task. With None, the task resumes."""

    def __init__(self, payload: Any) -> None:
        self.payload = payload

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TriggerEvent) and self.payload == other.payload

    def __repr__(self) -> str:
        return f"TriggerEvent<{self.payload!r}>"


class _EndEvent(TriggerEvent):
    def __init__(self, *, xcoms: Mapping[str, Any] | None = None) -> None:
        super().__init__(self.ends_as)
        self.xcoms = xcoms


class TaskSuccessEvent(_EndEvent):
    ends_as = "success"


class TaskFailedEvent(_EndEvent):
    ends_as = "failed"


class TaskSkippedEvent(_EndEvent):
    ends_as = "skipped"


@dataclasses.dataclass
class StartTriggerArgs:
    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: dt.timedelta | None = None


class BaseTrigger(abc.ABC, LoggingMixin):
    task_instance: Any = None
    trigger_id: int | None = None

    def __init__(self, **_: Any) -> None:
        super().__init__()

    @abc.abstractmethod
    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The class's dotted path, and the arguments from which to build the trigger again."""

    @abc.abstractmethod
    def run(self) -> AsyncIterator[TriggerEvent]:
        """Yields an event when the wait is over."""

    async def cleanup(self) -> None:
        """Runs when the wait has ended, for any reason."""
        return

    async def on_kill(self) -> None:
        """Runs when the task is stopped during the wait."""
        return


class BaseEventTrigger(BaseTrigger):
    pass


class DateTimeTrigger(BaseTrigger):
    def __init__(self, moment: dt.datetime, *, end_from_trigger: bool = False) -> None:
        if moment.tzinfo is None:
            raise ValueError("a trigger's moment needs a time zone")
        self.moment = moment.astimezone(dt.timezone.utc)
        self.end_from_trigger = end_from_trigger

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.DateTimeTrigger", {"moment": self.moment, "end_from_trigger": self.end_from_trigger}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        import asyncio

        while (left := self.moment.timestamp() - dt.datetime.now(dt.timezone.utc).timestamp()) > 0:
            await asyncio.sleep(left)
        yield TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)


class TimeDeltaTrigger(DateTimeTrigger):
    def __init__(self, delta: dt.timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(dt.datetime.now(dt.timezone.utc) + delta, end_from_trigger=end_from_trigger)
