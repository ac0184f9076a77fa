"""`dagwright schedule`: the runs that a new Dag would get."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click

from dagwright.cli.files import checked, dag_option, file_argument, load_files, pick_dag
from dagwright.cli.options import output_option
from dagwright.cli.printing import print_table, wall_time
from dagwright.cli.settings import settings_options
from dagwright.core.timetable import Interval, Timetable
from dagwright.resources.asset_conditions import spelled_out
from dagwright.resources.values import parse_time

_COLUMNS = {"logicalDate": "LOGICAL DATE", "intervalStart": "FROM", "intervalEnd": "TO", "runAfter": "RUNS AT"}


@click.command("schedule")
@file_argument
@dag_option
@settings_options
@click.option("--now", metavar="TIME", help="When the Dag is applied: a date or an RFC 3339 time. By default, now.")
@click.option("--count", type=click.IntRange(0, 100_000), default=10, show_default=True, help="How many runs.")
@output_option
def schedule(
    file: Path, dag_name: str | None, settings: dict[str, Any], now: str | None, count: int, output: str
) -> None:
    """Preview the runs that the Dag in FILE would get if it were new, whether they are due or not."""
    manifests = load_files([file], settings)
    spec = checked(manifests, pick_dag(manifests, dag_name)).spec
    try:
        applied = datetime.now(UTC) if now is None else parse_time(now, spec.time_zone)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--now") from None
    intervals: list[Interval] = []
    if spec.schedule:
        timetable = Timetable(spec.schedule, spec.time_zone, applied)
        intervals = list(islice(_runs(timetable, spec.schedule.catchup, applied), count))
    rows = [(each.logical_date, each.start, each.end, each.run_after) for each in intervals]
    if output == "json":
        texts = ([time.isoformat().replace("+00:00", "Z") for time in row] for row in rows)
        click.echo(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in texts], indent=2))
    elif rows:
        zone = ZoneInfo(spec.schedule_zone)
        print_table(list(_COLUMNS.values()), ([wall_time(time, zone) for time in row] for row in rows))
    elif spec.schedule is None:
        click.echo("The Dag has no schedule. It runs when it is triggered.", err=True)
    elif count and spec.schedule.has_times:
        click.echo("The schedule has no runs left. Check its start, end, since and catchup.", err=True)
    if output != "json" and spec.schedule and (assets := spec.schedule.assets):
        runs = "also runs" if rows else "runs"
        click.echo(f"The Dag {runs} on updates of {spelled_out(assets.condition)}, at no set time.", err=True)


def _runs(timetable: Timetable, catchup: bool, now: datetime) -> Iterator[Interval]:
    interval = timetable.after(None) if catchup else timetable.skip_to_latest(None, now)
    while interval:
        yield interval
        interval = timetable.after(interval.end)
