"""The helpers for dates that Airflow files import, and the ways in which Airflow writes a time."""

from __future__ import annotations

import datetime as dt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

utc = dt.timezone.utc

DATE_FORMATS: dict[str, Callable[[Any], str]] = {
    "ds": lambda time: time.strftime("%Y-%m-%d"),
    "ds_nodash": lambda time: time.strftime("%Y%m%d"),
    "ts": lambda time: time.isoformat(),
    "ts_nodash": lambda time: time.strftime("%Y%m%dT%H%M%S"),
    # Only the date's dashes go: a third one is the sign of the offset.
    "ts_nodash_with_tz": lambda time: time.isoformat().replace("-", "", 2).replace(":", ""),
}


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    return value if value.tzinfo else value.replace(tzinfo=timezone or utc)


def as_duration(value: dt.timedelta | float) -> dt.timedelta:
    """Airflow takes a number of seconds wherever it takes a duration."""
    return dt.timedelta(seconds=value) if isinstance(value, (int, float)) else value
