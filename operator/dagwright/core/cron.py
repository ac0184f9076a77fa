"""The instants at which a cron line fires in a zone.

They form one fixed set, whichever instant the search starts from, so the intervals between them tile time. On the days
that clocks change, that set is Airflow's:

- A line that fires in every hour follows the clock: both times in a repeated hour, and not at all in a skipped one.
- Any other line fires once for a repeated time, at its second occurrence. Its first time in a gap moves later by the
  length of the gap, and stands in for the times that it overtakes.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import prod
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, CroniterError, croniter

from dagwright.resources.problems import suggestion
from dagwright.sdk.cron_presets import PRESETS, expand_preset

_FIELDS = (
    ("minute", "0-59"),
    ("hour", "0-23"),
    ("day of the month", "1-31, L or 15W"),
    ("month", "1-12 or JAN-DEC"),
    ("day of the week", "0-7, SUN-SAT, FRI#3 or L5"),
    ("second", "0-59"),
    ("year", "1970-2099"),
)
_LONGEST_LINE = 1000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
# Longer than any clock change, and shorter than the time between two.
_NEARBY = timedelta(days=2)


class Cron:
    """Raises ValueError, with the cause, for a line that is malformed or never fires."""

    repeats = True

    def __init__(self, line: str, zone: str) -> None:
        self.line, self.zone_note = " ".join(line.split()), "" if zone == "UTC" else f" ({zone})"
        self.summary = self.line + self.zone_note
        self._zone = ZoneInfo(zone)
        # croniter fires twice in a repeated hour, so it gets wall times only.
        self._walls = _parse(line.strip())
        self._every_hour = self._walls.expanded[1] == ["*"]
        if self.after(_EPOCH) is None:
            raise ValueError(f"{line!r} never fires: there is no such date. Check its day and month")

    @property
    def times_of_day(self) -> int:
        """How many it matches."""
        minutes, hours, _, _, _, seconds, *_ = *self._walls.expanded, [0]
        return prod(most if each == ["*"] else len(each) for each, most in ((hours, 24), (minutes, 60), (seconds, 60)))

    def after(self, time: datetime) -> datetime | None:
        """The first firing later than `time`."""
        found: list[datetime] = []
        for wall in self._walk(min(self._readings(time)), forward=True):
            firings = self._firings(wall)
            found += (firing for firing in firings if firing > time)
            if firings and min(firings) > time:
                break
        return min(found, default=None)

    def before(self, time: datetime) -> datetime | None:
        """The last firing earlier than `time`."""
        found: list[datetime] = []
        for wall in self._walk(max(self._readings(time)), forward=False):
            firings = self._firings(wall)
            found += (firing for firing in firings if firing < time)
            if firings and max(firings) < time:
                break
        return max(found, default=None)

    def _offset(self, time: datetime) -> timedelta:
        return time.astimezone(self._zone).utcoffset() or timedelta()

    def _readings(self, time: datetime) -> list[datetime]:
        """The wall time at `time`. Right beside a clock change, also the wall time by the offset on its other side."""
        offset = self._offset(time)
        offsets = [offset]
        for side in (-1, 1):
            other = self._offset(time + side * _NEARBY)
            if other != offset and self._offset(time + side * abs(other - offset)) == other:
                offsets.append(other)
        return [(time.astimezone(UTC) + each).replace(tzinfo=None) for each in offsets]

    def _walk(self, wall: datetime, forward: bool) -> Iterator[datetime]:
        step = self._walls.get_next if forward else self._walls.get_prev
        try:
            while True:
                wall = step(datetime, start_time=wall)
                yield wall
        except CroniterBadDateError:
            return

    def _place(self, wall: datetime) -> tuple[datetime, datetime]:
        """The instants of a wall time by the offsets before and after a clock change.

        They are equal on a normal day, ascending for a repeated time, and descending for a skipped one.
        """
        return wall.replace(tzinfo=self._zone).astimezone(UTC), wall.replace(tzinfo=self._zone, fold=1).astimezone(UTC)

    def _is_skipped(self, wall: datetime) -> bool:
        old, new = self._place(wall)
        return old > new

    def _firings(self, wall: datetime) -> list[datetime]:
        """The instants at which a wall time that matches the line fires: none, one or two."""
        old, new = self._place(wall)
        if self._every_hour:
            return [] if old > new else [old, new]
        firing = max(old, new)
        gap = self._offset(firing) - self._offset(firing - _NEARBY)
        return [] if gap > timedelta() and self._is_overtaken(wall, gap) else [firing]

    def _is_overtaken(self, wall: datetime, gap: timedelta) -> bool:
        """Whether an earlier firing that a clock change skipped has moved past `wall`, and replaces it."""
        skipped = next(filter(self._is_skipped, (wall, wall - gap)), None)
        if skipped is None:
            return False
        seconds = range(gap // _SECOND + 1)
        until_gap = bisect_left(seconds, True, key=lambda second: self._is_skipped(skipped - gap + second * _SECOND))
        first = next(self._walk(skipped - gap + (until_gap - 1) * _SECOND, forward=True))
        return self._is_skipped(first) and first < wall < first + gap


def _parse(line: str) -> croniter:
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"the line is longer than the limit of {_LONGEST_LINE} characters")
    if line == "@once":
        raise ValueError("@once is not a cron line. Write `once: true` in place of `cron`")
    if line.startswith("@every"):
        raise ValueError("@every is not a cron line. Write `every: DURATION` in place of `cron`")
    if line.startswith(("TZ=", "CRON_TZ=")):
        raise ValueError("a cron line cannot name a zone. Set `timeZone`")
    if line.startswith("@") and line.lower() not in PRESETS:
        raise ValueError(f"no preset {line!r}.{suggestion(line, PRESETS)} The presets are {', '.join(PRESETS)}")
    fields = expand_preset(line).split()
    if not 5 <= len(fields) <= len(_FIELDS):
        raise ValueError(
            f"{line!r} has {len(fields)} fields. Write five: minute, hour, day of the month, month and day of the week"
        )
    if any(re.match(r"[rh]($|[(/])", field, re.IGNORECASE) for field in fields):
        raise ValueError(f"{line!r} asks for a random or hashed time. Write the time itself")
    try:
        return croniter(" ".join(fields), max_years_between_matches=130)
    except CroniterError as error:
        for index, (field, (name, allowed)) in enumerate(zip(fields, _FIELDS, strict=False)):
            if not croniter.is_valid(" ".join(field if at == index else "*" for at in range(len(fields)))):
                raise ValueError(f"{field!r} cannot be the {name} in {line!r}. Use {allowed}") from None
        raise ValueError(f"{line!r} is not a cron line: {error}") from None
