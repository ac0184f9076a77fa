"""Airflow's `timezone` module, and `days_ago`."""

from __future__ import annotations

import datetime as dt
from typing import Any

from dagwright.sdk.dates import make_aware, utc
from dagwright.sdk.dates import parse as parse


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def datetime(*parts: Any, **named: Any) -> dt.datetime:
    """A time in UTC, unless `tzinfo` is given."""
    return make_aware(dt.datetime(*parts, **named))  # noqa: DTZ001 (the zone may be in either)


def make_naive(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    return value.astimezone(timezone or utc).replace(tzinfo=None)


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> dt.datetime:
    return utcnow().replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - dt.timedelta(days=n)
