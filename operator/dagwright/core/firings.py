"""The instants at which each kind of schedule fires. The timetable makes intervals of them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol

from dagwright.resources.asset_conditions import spelled_out
from dagwright.resources.dag import Assets
from dagwright.resources.values import format_duration

TICK = timedelta(microseconds=1)
# Near a clock change a search steps through each time that a line matches, on the event loop.
_MOST_TIMES_OF_DAY = 3600
_SHOWN_LINES = 3
_LONGEST_CONDITION = 60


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


class _Union:
    """Every instant at which any of the parts fires, once."""

    repeats = True

    def __init__(self, parts: list[Firings], summary: str) -> None:
        self._parts, self.summary = parts, summary
        self._known: dict[int, tuple[datetime, datetime | None]] = {}
        """Each part's last question and answer, so that a walk through time searches only the part that has fired."""

    def after(self, time: datetime) -> datetime | None:
        return min(filter(None, (self._after(index, time) for index in range(len(self._parts)))), default=None)

    def before(self, time: datetime) -> datetime | None:
        return max(filter(None, (part.before(time) for part in self._parts)), default=None)

    def _after(self, index: int, time: datetime) -> datetime | None:
        asked, found = self._known.get(index, (None, None))
        if asked is None or time < asked or (found and found <= time):
            found = self._parts[index].after(time)
            self._known[index] = time, found
        return found


def _cron(given: str | list[str], calendar: Calendar) -> Firings:
    # Importing croniter takes 40 ms, which a Dag without a cron line need not wait for.
    from dagwright.core.cron import Cron

    lines = [Cron(line, calendar.zone) for line in dict.fromkeys([given] if isinstance(given, str) else given)]
    if len(lines) == 1:
        return lines[0]
    if (count := sum(line.times_of_day for line in lines)) > _MOST_TIMES_OF_DAY:
        raise ValueError(
            f"several lines may match {_MOST_TIMES_OF_DAY:,} times of day in all, and these match {count:,}. "
            "Use one line, or `every`"
        )
    more = f"; {len(lines) - _SHOWN_LINES} more" if len(lines) > _SHOWN_LINES else ""
    return _Union([*lines], "; ".join(each.line for each in lines[:_SHOWN_LINES]) + more + lines[0].zone_note)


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
    return _AtMostOnce(None, assets_summary(assets))


def assets_summary(assets: Assets) -> str:
    first, *others = assets.names
    if not all(isinstance(part, str) for part in assets.all or assets.any or ()):
        whole = spelled_out(assets.condition)
        return f"on {whole}" if len(whole) <= _LONGEST_CONDITION else f"on a condition of {len(others) + 1} assets"
    more = f" {'and' if assets.all else 'or'} {len(others)} more" if others else ""
    return f"on {first}{more}"


# By the field of `Schedule` that each reads. The first that is set counts. They raise ValueError, with the cause.
READERS: dict[str, Callable[[Any, Calendar], Firings]] = {
    "cron": _cron,
    "every": _every,
    "once": _once,
    "assets": _assets,
}
