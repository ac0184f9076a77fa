"""Reads times and durations as Airflow does: a time without a zone is in UTC, and a number is seconds."""

from __future__ import annotations

import datetime as dt

utc = dt.timezone.utc


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    return value if value.tzinfo else value.replace(tzinfo=timezone or utc)


def as_duration(value: dt.timedelta | float) -> dt.timedelta:
    """Airflow takes a number of seconds wherever it takes a duration."""
    return dt.timedelta(seconds=value) if isinstance(value, (int, float)) else value
