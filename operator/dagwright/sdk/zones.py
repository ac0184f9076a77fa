"""When a DAG starts and which time zone it is in, both of which a file may leave implicit."""

from __future__ import annotations

from datetime import datetime, timedelta, tzinfo
from functools import cache

from dagwright.sdk.dags import DAG
from dagwright.sdk.declaring import DeclarationError


@cache
def start_of(dag: DAG) -> datetime | None:
    return dag.start_date or min((task.start_date for task in dag.tasks if task.start_date), default=None)


def zone_of(dag: DAG, chosen: str | tzinfo | None = None) -> str:
    """The name of the chosen zone, or else of the DAG's, which Airflow takes from `start_date`."""
    zone = chosen or dag.time_zone or getattr(start_of(dag), "tzinfo", None) or "UTC"
    if isinstance(zone, str):
        return zone
    # zoneinfo, pytz and pendulum each have their own attribute for it, and dateutil has only the file.
    names = (getattr(zone, attribute, "") for attribute in ("key", "zone", "name", "_filename"))
    if name := next((name for name in names if name and not name.startswith(("+", "-"))), None):
        return str(name).rpartition("zoneinfo/")[2]
    offset = zone.utcoffset(None)
    if offset is None or offset % timedelta(hours=1):
        raise DeclarationError(f'the zone {zone} has no name. Use one such as ZoneInfo("Asia/Kolkata")')
    return f"Etc/GMT{-offset // timedelta(hours=1):+d}" if offset else "UTC"
