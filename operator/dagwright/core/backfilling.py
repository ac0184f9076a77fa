"""Which intervals a backfill covers, and which of them it runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from dagwright.core.failures import TaskError
from dagwright.core.timetable import Interval, Timetable
from dagwright.resources.backfill import BackfillSpec
from dagwright.resources.dag import Schedule
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.status import FINISHED, Phase
from dagwright.resources.values import parse_end, parse_time


@dataclass(frozen=True)
class RemovedSpan:
    """The first and the last logical date of runs whose history has been removed."""

    first: datetime
    last: datetime


def backfill_intervals(
    spec: BackfillSpec, schedule: Schedule | None, dag_zone: str, now: datetime, since: datetime | None = None
) -> Iterator[Interval]:
    """Oldest first, from `since` on. An interval that is not due yet is left to the schedule."""
    if schedule is None or not Timetable(schedule, dag_zone, now).repeats:
        raise InvalidError([Problem(("spec", "dag"), "the Dag has no cron or every schedule, so it has no intervals")])
    zone = schedule.time_zone or dag_zone
    try:
        first, last = parse_time(spec.start, zone), parse_end(spec.end, zone)
    except ValueError as error:  # A zone can push a date off the calendar.
        raise InvalidError([Problem(("spec",), str(error))]) from None
    if last < first:
        raise InvalidError([Problem(("spec", "end"), f"{spec.end} comes before the start, {spec.start}")])
    intervals = Timetable(schedule, dag_zone, first).between(max(first, since or first), last)
    return takewhile(lambda interval: interval.run_after <= now, intervals)


def should_run(
    spec: BackfillSpec, logical_date: datetime, existing: Phase | None, removed: Iterable[RemovedSpan]
) -> bool:
    """`existing` is the phase of the interval's newest run. An unfinished one is never run beside.

    Raises `TaskError` where the answer depends on a run that may have been removed.
    """
    if existing is None:
        span = next((each for each in removed if each.first <= logical_date <= each.last), None)
        if span and spec.rerun != "all":
            raise TaskError(
                "HistoryRemoved",
                f"The history of the runs from {span.first.isoformat()} to {span.last.isoformat()} has been removed, "
                "so those intervals may have run. Set rerun to all to run them, or backfill only the later ones",
            )
        return True
    return existing in FINISHED and (
        spec.rerun == "all" or (spec.rerun == "failed" and existing is not Phase.SUCCEEDED)
    )
