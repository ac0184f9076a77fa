"""The context names that Airflow 3 dropped.

The compiler translates them in the templates of Airflow 2 files. A manifest that uses one is refused, with advice.
"""

from __future__ import annotations

import re
from datetime import timedelta
from functools import cache

from dagwright.sdk.cron_presets import expand_preset
from dagwright.sdk.dags import DAG
from dagwright.sdk.timetables import Timetable
from dagwright.sdk.zones import zone_of

# What to tell an author who uses one of these names in a manifest.
REPLACEMENTS = {
    "execution_date": "logical_date",
    "next_execution_date": "data_interval_end",
    "next_ds": "data_interval_end | ds",
    "next_ds_nodash": "data_interval_end | ds_nodash",
    "prev_execution_date": "prev_data_interval_start_success",
    "prev_execution_date_success": "prev_data_interval_start_success",
    "prev_ds": "prev_data_interval_start_success | ds, or macros.ds_add(ds, -1)",
    "prev_ds_nodash": "prev_data_interval_start_success | ds_nodash",
    "yesterday_ds": "macros.ds_add(ds, -1)",
    "yesterday_ds_nodash": "logical_date.subtract(days=1) | ds_nodash",
    "tomorrow_ds": "macros.ds_add(ds, 1)",
    "tomorrow_ds_nodash": "logical_date.add(days=1) | ds_nodash",
    "triggering_dataset_events": "triggering_asset_events",
    "conf": "dag_run.conf for what a run was given",
}
# The names that only the schedule can give, so that a Python task gets them from the compiler.
PREVIOUS_RUN_NAMES = ("prev_ds", "prev_ds_nodash", "prev_execution_date")
# Cron lines whose ticks are evenly spaced, each with its step.
_STEPS = {
    r"\*/(1|2|3|4|5|6|10|12|15|20|30) \* \* \* \*": r"minutes=\1",
    r"\d+ \* \* \* \*": "hours=1",
    r"\d+ \d+ \* \* \*": "days=1",
    r"\d+ \d+ \* \* (\d|[A-Za-z]{3})": "weeks=1",
    r"\d+ \d+ (1?\d|2[0-8]) \* \*": "months=1",
}
_WORKING_DAYS = r"(?i)\d+ \d+ \* \* (1-5|MON-FRI)"


@cache
def old_names(dag: DAG) -> dict[str, str]:
    """Maps each old name to the expression that replaces it. The `prev_` names need an evenly spaced schedule."""
    times = {"next": "data_interval_end"}
    if previous := _previous(dag):
        times["prev"] = previous
    days = {**times, "yesterday": "logical_date.subtract(days=1)", "tomorrow": "logical_date.add(days=1)"}
    return {
        **{f"{holder}execution_date": "logical_date" for holder in ("", "dag_run.", "ti.", "task_instance.")},
        **{f"{prefix}_execution_date": time for prefix, time in times.items()},
        **{f"{prefix}_{form}": f"({day} | {form})" for prefix, day in days.items() for form in ("ds", "ds_nodash")},
        "prev_execution_date_success": "prev_data_interval_start_success",
        "triggering_dataset_events": "triggering_asset_events",
    }


def _previous(dag: DAG) -> str | None:
    """The expression for the previous run's logical date, or None if the schedule is not evenly spaced."""
    when = dag.schedule.when if isinstance(dag.schedule, Timetable) else dag.schedule
    if isinstance(when, timedelta):
        return f"logical_date.subtract(seconds={when.total_seconds():.15g})"
    line = " ".join(expand_preset(when).split()) if isinstance(when, str) else ""
    # A cron line counts days on the clock of its own zone.
    zone = zone_of(dag, dag.schedule.timezone if isinstance(dag.schedule, Timetable) else None)
    local = f"logical_date.in_timezone({zone!r})"
    step = next((found.expand(step) for form, step in _STEPS.items() if (found := re.fullmatch(form, line))), None)
    if re.fullmatch(_WORKING_DAYS, line):
        step = f"days=[3, 1, 1, 1, 1, 1, 2][{local}.weekday()]"
    return step and f"{local}.subtract({step}).in_timezone(logical_date.timezone_name)"
