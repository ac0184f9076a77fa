"""Times in an image that may have neither pendulum nor the time zone database."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def in_zone(text: str, zone: str | None) -> datetime:
    """The time in that zone. Where the image does not know the zone, it keeps the offset that the text has."""
    moment = datetime.fromisoformat(text)
    if zone is None or (zone == "UTC" and not moment.utcoffset()):
        return moment

    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return moment.astimezone(ZoneInfo(zone))
    except ZoneInfoNotFoundError:
        return moment


def as_pendulum(moment: datetime) -> datetime:
    """Airflow's tasks count on pendulum's methods. An image without pendulum gets the plain datetime."""
    try:
        import pendulum
    except ImportError:
        return moment
    return pendulum.instance(moment, tz=None)


def decode(kind: str, value: Any, zone: str | None) -> datetime | date | time | timedelta:
    """Rebuilds a date, time or duration that `values.encode` tagged with `kind`."""
    if kind == "datetime":
        return in_zone(value, zone)
    if kind == "pendulum":
        return as_pendulum(in_zone(value, zone))
    if kind == "date":
        return date.fromisoformat(value)
    if kind == "time":
        return time.fromisoformat(value)
    if kind == "timedelta":
        return timedelta(*value)
    raise LookupError(kind)
