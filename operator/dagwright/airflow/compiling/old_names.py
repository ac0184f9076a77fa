"""The context names that Airflow 3 dropped.

The compiler translates them in the templates of Airflow 2 files. A manifest that uses one is refused, with advice.
"""

from __future__ import annotations

from datetime import timedelta
from functools import cache

from dagwright.sdk.dags import DAG
from dagwright.sdk.declaring import as_list
from dagwright.sdk.params import NOT_SET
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
# In a run that someone has asked for, Airflow's previous and next dates are the run's own.
_UNLESS_MANUAL = '(logical_date if dag_run.run_type in ["manual", "triggered"] else {})'


@cache
def old_names(dag: DAG) -> dict[str, str]:
    """Maps each old name to the expression that replaces it."""
    times = {"next": _UNLESS_MANUAL.format("data_interval_end"), "prev": _UNLESS_MANUAL.format(_previous(dag))}
    days = {**times, "yesterday": "logical_date.subtract(days=1)", "tomorrow": "logical_date.add(days=1)"}
    return {
        "execution_date": "logical_date",
        **{f"{prefix}_execution_date": time for prefix, time in times.items()},
        **{f"{prefix}_{form}": f"({day} | {form})" for prefix, day in days.items() for form in ("ds", "ds_nodash")},
        "prev_execution_date_success": "prev_data_interval_start_success",
        "triggering_dataset_events": "triggering_asset_events",
    }


def _previous(dag: DAG) -> str:
    """The expression for the logical date of the schedule's previous run."""
    when = dag.schedule.when if isinstance(dag.schedule, Timetable) else dag.schedule
    if when is NOT_SET or isinstance(when, timedelta):
        step = when if isinstance(when, timedelta) else timedelta(days=1)
        return f"logical_date.subtract(seconds={step.total_seconds():.15g})"
    lines = [line for line in as_list(when) if isinstance(line, str) and line != "@once"]
    zone = zone_of(dag, dag.schedule.timezone if isinstance(dag.schedule, Timetable) else None)
    return f"macros.cron_before({lines!r}, {zone!r}, logical_date)" if lines else "none"
