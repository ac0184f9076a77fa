"""Which intervals a schedule covers, and when each is due.

Intervals tile time: each starts where the one before it ended, also across an edit of the schedule. No answer costs
more for a long gap than for a short one, since nothing here steps through missed intervals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from dagwright.resources.dag import Schedule
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.values import format_duration, parse_time

_TICK = timedelta(microseconds=1)
_SHORTEST = timedelta(seconds=1)
# Far enough from the ends of the calendar that adding the longest durations cannot overflow.
_EARLIEST = datetime(1000, 1, 1, tzinfo=UTC)
_LATEST = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Interval:
    start: datetime
    end: datetime
    run_after: datetime

    @property
    def logical_date(self) -> datetime:
        return self.start


class _Firings(Protocol):
    """A set of instants. Both methods leave out `time` itself."""

    def after(self, time: datetime) -> datetime | None: ...

    def before(self, time: datetime) -> datetime | None: ...


@dataclass(frozen=True)
class _Every:
    origin: datetime
    step: timedelta

    def after(self, time: datetime) -> datetime:
        return self.origin + ((time - self.origin) // self.step + 1) * self.step

    def before(self, time: datetime) -> datetime:
        return self.after(time - _TICK) - self.step


@dataclass(frozen=True)
class _AtMostOnce:
    at: datetime | None

    def after(self, time: datetime) -> datetime | None:
        return self.at if self.at and self.at > time else None

    def before(self, time: datetime) -> datetime | None:
        return self.at if self.at and self.at < time else None


class Timetable:
    """`zone` is the Dag's. `created` is when the Dag was first seen, and stands in for a missing `start`.

    A watermark is the `end` of the last interval that ran, or None if none has.
    """

    def __init__(self, schedule: Schedule, zone: str, created: datetime) -> None:
        self._schedule = schedule
        self._zone = schedule.time_zone or zone
        self._created = created.astimezone(UTC).replace(microsecond=0)
        self._instant = schedule.window == "instant" or (schedule.cron is None and schedule.every is None)
        self._problems: list[Problem] = []
        self._start = self._time("start", schedule.start)
        self._end = self._time("end", schedule.end)
        if self._start and self._end and self._end < self._start:
            self._refuse("end", f"{schedule.end} is before the start, {schedule.start}")
        self._firings = self._read_firings()
        if self._problems:
            raise InvalidError(self._problems)

    @property
    def summary(self) -> str:
        """A few words, for a column of `kubectl get dags`."""
        schedule = self._schedule
        if schedule.cron is not None:
            return " ".join(schedule.cron.split()) + ("" if self._zone == "UTC" else f" ({self._zone})")
        if schedule.every is not None:
            return f"every {format_duration(schedule.every)}"
        if schedule.assets is not None:
            first, *others = schedule.assets.names
            return f"on {first}" + (f" {'and' if schedule.assets.all else 'or'} {len(others)} more" if others else "")
        return "once" if schedule.once is True else f"once at {schedule.once}"

    def after(self, watermark: datetime | None) -> Interval | None:
        """The next interval to run, due or not."""
        return self._unless_ended(self._from(self._next_start(watermark)))

    def skip_to_latest(self, watermark: datetime | None, now: datetime) -> Interval | None:
        """As `after`, but of the intervals that are due it gives only the latest."""
        following = self.after(watermark)
        if following is None or following.run_after > now:
            return following
        latest = self._ended_by(now - self._schedule.delay)
        return self._unless_ended(latest) if latest and latest.start > following.start else following

    def manual(self, at: datetime) -> Interval:
        """The interval of a run that is triggered by hand: the last whole one, as Airflow infers it."""
        at = at.astimezone(UTC)
        if self._instant or not _EARLIEST <= at <= _LATEST:
            return Interval(at, at, at)
        if self._schedule.every is not None:
            return Interval(at - self._schedule.every, at, at)
        latest = self._ended_by(at)
        return Interval(latest.start, latest.end, at) if latest else Interval(at, at, at)

    def between(self, first: datetime, last: datetime) -> Iterator[Interval]:
        """The intervals with logical dates from `first` to `last`, also outside the schedule's `start` and `end`."""
        start = self._firings.after(min(max(first, _EARLIEST), _LATEST) - _TICK)
        while (interval := self._from(start)) and interval.start <= last:
            yield interval
            start = self._firings.after(interval.end) if self._instant else interval.end

    def _next_start(self, watermark: datetime | None) -> datetime | None:
        if self._start and (watermark is None or watermark < self._start):
            return self._firings.after(self._start - _TICK)
        if self._schedule.once is not None and watermark is None:
            return self._firings.after(_EARLIEST - _TICK)
        if self._schedule.once is True:
            # Its time moves when the Dag is created again, which must not run it again.
            return None
        if self._instant:
            return self._firings.after(watermark or self._created)
        if watermark is not None:
            return watermark.astimezone(UTC)
        return self._firings.before(self._created + _TICK) or self._firings.after(self._created)

    def _from(self, start: datetime | None) -> Interval | None:
        if start is None or start > _LATEST:
            return None
        end = start if self._instant else self._firings.after(start)
        return Interval(start, end, end + self._schedule.delay) if end else None

    def _ended_by(self, time: datetime) -> Interval | None:
        end = self._firings.before(time + _TICK)
        return self._from(end if self._instant or end is None else self._firings.before(end))

    def _unless_ended(self, interval: Interval | None) -> Interval | None:
        return None if interval and self._end and interval.start > self._end else interval

    def _read_firings(self) -> _Firings:
        schedule = self._schedule
        if schedule.cron is not None:
            # Importing croniter takes 40 ms, which a Dag without a cron line need not wait for.
            from dagwright.core.cron import Cron

            try:
                return Cron(schedule.cron, self._zone)
            except ValueError as error:
                self._refuse("cron", str(error))
        elif schedule.every is not None:
            if schedule.every < _SHORTEST:
                self._refuse("every", "must be at least 1s")
            return _Every(self._start or self._created, schedule.every)
        elif schedule.once is True:
            return _AtMostOnce(self._start or self._created)
        elif isinstance(schedule.once, str):
            return _AtMostOnce(self._time("once", schedule.once))
        elif schedule.once is not None:
            self._refuse("once", "must be true, or the time at which to run. For no schedule, leave `schedule` out")
        return _AtMostOnce(None)

    def _time(self, field: str, text: str | None) -> datetime | None:
        if text is None:
            return None
        try:
            time = parse_time(text, self._zone)
        except ValueError as error:
            self._refuse(field, str(error))
            return None
        if time < _EARLIEST:
            self._refuse(field, f"{text} is before the year {_EARLIEST.year}. Check its year")
        # 9999-12-31 is a common way to say "never".
        return min(time, _LATEST + _SHORTEST)

    def _refuse(self, field: str, message: str) -> None:
        self._problems.append(Problem(("spec", "schedule", field), message))
