"""The helpers for dates that Airflow files import."""

from __future__ import annotations

import datetime as dt
from typing import Any

utc = dt.timezone.utc


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def datetime(*parts: Any, **named: Any) -> dt.datetime:
    """A time in UTC, unless `tzinfo` is given."""
    time = dt.datetime(*parts, **named)  # noqa: DTZ001 (the zone may be in either)
    return time if time.tzinfo else time.replace(tzinfo=utc)


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> dt.datetime:
    return utcnow().replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - dt.timedelta(days=n)


def as_duration(value: dt.timedelta | float) -> dt.timedelta:
    """Airflow takes a number of seconds wherever it takes a duration."""
    return dt.timedelta(seconds=value) if isinstance(value, (int, float)) else value
