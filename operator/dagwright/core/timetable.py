"""Which intervals a schedule covers, and when each is due.

Intervals tile time: each starts where the one before it ended, also across an edit of the schedule. No answer costs
more for a long gap than for a short one, since nothing here steps through missed intervals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from typing import Any, TypeVar

from dagwright.core.firings import READERS, TICK, Calendar, assets_summary
from dagwright.core.records import RunRecord
from dagwright.resources.dag import Schedule
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.values import APPLIED, parse_time

T = TypeVar("T")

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


def cover(record: RunRecord, interval: Interval) -> None:
    """Gives a run its window of time. A logical date that was asked for stays."""
    record.logical_date = record.logical_date or interval.logical_date
    record.interval_start, record.interval_end, record.run_after = interval.start, interval.end, interval.run_after


def manual_interval(timetable: "Timetable | None", date: datetime, now: datetime) -> Interval:
    """The window of a run that is started now, by hand or by a task, for that logical date."""
    covered = timetable.manual(date) if timetable else Interval(date, date, date)
    return Interval(covered.start, covered.end, now)


def parse_logical_date(text: str, zone: str) -> datetime:
    """Raises ValueError also for a date so near an end of the calendar that other zones or `ds_add` would leave it."""
    date = parse_time(text, zone)
    if not MINYEAR < date.year < MAXYEAR:
        raise ValueError(f"{text} is outside the years {MINYEAR + 1} to {MAXYEAR - 1}. Check its year")
    return date


class Timetable:
    """`zone` is the Dag's. `created` is when the Dag was first seen, and stands in for a missing `start`
    and for `since: applied`.

    A watermark is the `end` of the last interval that ran, or None if none has.
    """

    def __init__(self, schedule: Schedule, zone: str, created: datetime) -> None:
        self._schedule = schedule
        self._zone = schedule.time_zone or zone
        self._created = created.astimezone(UTC).replace(microsecond=0)
        problems: list[Problem] = []

        def read(field: str, reader: Callable[[Any], T]) -> T | None:
            try:
                return None if (given := getattr(schedule, field)) is None else reader(given)
            except ValueError as error:
                problems.append(Problem(("spec", "schedule", field), str(error)))
                return None

        self._start, self._end = read("start", self._time), read("end", self._time)
        self._since = None if schedule.since == APPLIED else read("since", self._time)
        if self._start and self._end and self._end < self._start:
            message = f"{schedule.end} is before the start, {schedule.start}"
            problems.append(Problem(("spec", "schedule", "end"), message))
        kind = next(field for field in READERS if getattr(schedule, field) is not None)
        calendar = Calendar(self._zone, self._start or self._created, self._time)
        firings = read(kind, lambda given: READERS[kind](given, calendar))
        if problems or firings is None:
            raise InvalidError(problems)
        self._firings, self.summary, self.repeats = firings, firings.summary, firings.repeats
        if schedule.assets and schedule.has_times:
            self.summary += f", or {assets_summary(schedule.assets)}"
        self._instant = schedule.window == "instant" or not firings.repeats

    def after(self, watermark: datetime | None) -> Interval | None:
        """The next interval to run, due or not."""
        following, since = self._from(self._next_start(watermark)), self._since
        if watermark is None and self._schedule.since == APPLIED:
            # Only until the first run: a Dag that is catching up when it gets this setting goes on.
            since = self._created
        is_unbounded = self._since and self.repeats and not (self._start or watermark)
        if since and (is_unbounded or (following and following.run_after < since)):
            following = self._first_due(since)
        return self._unless_ended(following)

    def skip_to_latest(self, watermark: datetime | None, now: datetime) -> Interval | None:
        """As `after`, but of the intervals that are due it gives only the latest."""
        following = self.after(watermark)
        if following is None or following.run_after > now:
            return following
        latest = self._ended_by(now - self._schedule.delay)
        return self._unless_ended(latest) if latest and latest.start > following.start else following

    def skipped(self, watermark: datetime | None, chosen: Interval | None) -> tuple[datetime, datetime] | None:
        """The first and the last logical date that `skip_to_latest` has passed over in giving `chosen`."""
        following = self.after(watermark)
        if following is None or following == chosen:
            return None
        limit = chosen.start if chosen else (self._end or _LATEST) + TICK
        first, last = self._firings.after(following.start - TICK), self._firings.before(limit)
        return (first, last) if first and last and first <= last else None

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
        start = self._firings.after(min(max(first, _EARLIEST), _LATEST) - TICK)
        while (interval := self._from(start)) and interval.start <= last:
            yield interval
            start = self._firings.after(interval.end) if self._instant else interval.end

    def _next_start(self, watermark: datetime | None) -> datetime | None:
        if self._start and (watermark is None or watermark < self._start):
            return self._firings.after(self._start - TICK)
        if self._schedule.once is not None and watermark is None:
            return self._firings.after(_EARLIEST - TICK)
        if self._schedule.once is True:
            # Its time moves when the Dag is created again, which must not run it again.
            return None
        if self._instant:
            return self._firings.after(watermark or self._created)
        if watermark is not None:
            return watermark.astimezone(UTC)
        return self._firings.before(self._created + TICK) or self._firings.after(self._created)

    def _from(self, start: datetime | None) -> Interval | None:
        if start is None or start > _LATEST:
            return None
        end = start if self._instant else self._firings.after(start)
        return Interval(start, end, end + self._schedule.delay) if end else None

    def _first_due(self, since: datetime) -> Interval | None:
        end = self._firings.after(since - self._schedule.delay - TICK)
        return self._from(end if self._instant or end is None else self._firings.before(end) or end)

    def _ended_by(self, time: datetime) -> Interval | None:
        end = self._firings.before(time + TICK)
        return self._from(end if self._instant or end is None else self._firings.before(end))

    def _unless_ended(self, interval: Interval | None) -> Interval | None:
        return None if interval and self._end and interval.start > self._end else interval

    def _time(self, text: str) -> datetime:
        time = parse_time(text, self._zone)
        if time < _EARLIEST:
            raise ValueError(f"{text} is before the year {_EARLIEST.year}. Check its year")
        # 9999-12-31 is a common way to say "never".
        return min(time, _LATEST + timedelta(seconds=1))
