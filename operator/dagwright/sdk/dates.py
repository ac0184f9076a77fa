"""Reads times and durations as Airflow does: a time without a zone is in UTC, and a number is seconds."""

from __future__ import annotations

import datetime as dt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

utc = dt.timezone.utc
_TIME = (
    r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?|(\d\d)(\d\d))?"
    r"(?:(?:T|\s+)(\d\d?)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    return value if value.tzinfo else value.replace(tzinfo=timezone or utc)


def parse(text: str, timezone: dt.tzinfo | None = None) -> dt.datetime:
    """A date or time that starts with its year. `fromisoformat` takes few of these forms before Python 3.11."""
    import re

    if not (found := re.fullmatch(_TIME, text.strip(), re.IGNORECASE)):
        raise ValueError(f"{text!r} is not a date. Write it as 2026-03-01 or 2026-03-01T06:30:00+01:00")
    year, month, day, short_month, short_day, hour, minute, second, fraction, zone = found.groups("")
    if zone:
        minutes = int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0) if zone[0] in "+-" else 0
        timezone = dt.timezone(dt.timedelta(minutes=-minutes if zone[0] == "-" else minutes)) if minutes else utc
    date = dt.date(int(year), int(month or short_month or 1), int(day or short_day or 1))
    time = dt.time(int(hour or 0), int(minute or 0), int(second or 0), int(fraction[:6].ljust(6, "0")))
    return dt.datetime.combine(date, time, timezone or utc)


def read_dates(options: dict[str, Any], dag: Any) -> None:
    """Replaces a `start_date` or an `end_date` that is text. Without a zone, it is in the DAG's."""
    for name in ("start_date", "end_date"):
        if isinstance(text := options.get(name), str):
            try:
                options[name] = parse(text, dag.timezone)
            except ValueError as error:
                from dagwright.sdk.declaring import DeclarationError

                raise DeclarationError(f"{name}: {error}") from None


def as_duration(value: dt.timedelta | float) -> dt.timedelta:
    """Airflow takes a number of seconds wherever it takes a duration."""
    return dt.timedelta(seconds=value) if isinstance(value, (int, float)) else value
