"""Airflow's `macros`. Templates get chosen parts of each module and never the module, which leads to all others."""

import json
import random
import time
import uuid
from datetime import UTC, datetime, timedelta
from functools import cached_property
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from dagwright.runtime.macros import ds_add, ds_format


def _part(module: object, names: str) -> SimpleNamespace:
    return SimpleNamespace(**{name: getattr(module, name) for name in names.split()})


def _datetime_diff_for_humans(dt: datetime, since: datetime | None = None) -> str:
    import pendulum

    return pendulum.instance(dt).diff_for_humans(pendulum.instance(since) if since else None)


def _cron_before(lines: list[str], zone: str, time: datetime) -> datetime | None:
    """The last time before `time` at which one of the cron lines fires in the zone."""
    from dagwright.core.cron import Cron

    plain = datetime.fromtimestamp(time.timestamp(), UTC)
    last = max(filter(None, (Cron(line, zone).before(plain) for line in lines)), default=None)
    return last and type(time).fromtimestamp(last.timestamp(), time.tzinfo)


class _Macros(SimpleNamespace):
    @cached_property
    def dateutil(self) -> SimpleNamespace:
        from dateutil import easter, parser, relativedelta, rrule

        weekdays = "MO TU WE TH FR SA SU"
        return SimpleNamespace(
            easter=_part(easter, "easter"),
            parser=_part(parser, "parse isoparse"),
            relativedelta=_part(relativedelta, f"relativedelta {weekdays}"),
            rrule=_part(rrule, f"rrule YEARLY MONTHLY WEEKLY DAILY HOURLY MINUTELY {weekdays}"),
            # dateutil's own gettz opens any path.
            tz=SimpleNamespace(gettz=ZoneInfo, UTC=UTC, tzutc=lambda: UTC),
        )


MACROS = _Macros(
    datetime=datetime,
    timedelta=timedelta,
    cron_before=_cron_before,
    ds_add=ds_add,
    ds_format=ds_format,
    datetime_diff_for_humans=_datetime_diff_for_humans,
    json=_part(json, "dumps loads"),
    random=random.random,
    time=_part(time, "time time_ns gmtime strftime strptime"),
    uuid=_part(uuid, "UUID uuid1 uuid3 uuid4 uuid5 NAMESPACE_DNS NAMESPACE_URL NAMESPACE_OID"),
)
