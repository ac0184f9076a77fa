"""The instants at which each kind of schedule fires. The timetable makes intervals of them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol

from dagwright.resources.dag import Assets
from dagwright.resources.values import format_duration

TICK = timedelta(microseconds=1)


class Firings(Protocol):
    """A set of instants. Both methods leave out `time` itself."""

    @property
    def summary(self) -> str:
        """A few words, for a column of `kubectl get dags`."""

    @property
    def repeats(self) -> bool:
        """Whether there are intervals between them, for runs to cover."""

    def after(self, time: datetime) -> datetime | None: ...

    def before(self, time: datetime) -> datetime | None: ...


@dataclass(frozen=True)
class Calendar:
    """What a schedule's other fields say about time."""

    zone: str
    origin: datetime
    """Its `start`, or else when the Dag was first seen."""
    parse: Callable[[str], datetime]


@dataclass(frozen=True)
class _Every:
    origin: datetime
    step: timedelta
    summary: str
    repeats = True

    def after(self, time: datetime) -> datetime:
        return self.origin + ((time - self.origin) // self.step + 1) * self.step

    def before(self, time: datetime) -> datetime:
        return self.after(time - TICK) - self.step


@dataclass(frozen=True)
class _AtMostOnce:
    at: datetime | None
    summary: str
    repeats = False

    def after(self, time: datetime) -> datetime | None:
        return self.at if self.at and self.at > time else None

    def before(self, time: datetime) -> datetime | None:
        return self.at if self.at and self.at < time else None


def _cron(line: str, calendar: Calendar) -> Firings:
    # Importing croniter takes 40 ms, which a Dag without a cron line need not wait for.
    from dagwright.core.cron import Cron

    return Cron(line, calendar.zone)


def _every(step: timedelta, calendar: Calendar) -> Firings:
    if step < timedelta(seconds=1):
        raise ValueError("must be at least 1s")
    return _Every(calendar.origin, step, f"every {format_duration(step)}")


def _once(time: object, calendar: Calendar) -> Firings:
    if time is True:
        return _AtMostOnce(calendar.origin, "once")
    if not isinstance(time, str):
        raise ValueError("must be true, or the time at which to run. For no schedule, leave `schedule` out")
    return _AtMostOnce(calendar.parse(time), f"once at {time}")


def _assets(assets: Assets, _: Calendar) -> Firings:
    first, *others = assets.names
    more = f" {'and' if assets.all else 'or'} {len(others)} more" if others else ""
    return _AtMostOnce(None, f"on {first}{more}")


# By the field of `Schedule` that each reads. They raise ValueError, with the cause.
READERS: dict[str, Callable[[Any, Calendar], Firings]] = {
    "cron": _cron,
    "every": _every,
    "once": _once,
    "assets": _assets,
}
