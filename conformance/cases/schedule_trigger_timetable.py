"""A CronTriggerTimetable gives instants, also in Airflow 2."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# look = "schedule"
# expect.schedule.due = ["2026-01-05 01:00", "2026-01-12 01:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.timetables.trigger import CronTriggerTimetable

with DAG(
    "case",
    schedule=CronTriggerTimetable("0 1 * * MON", timezone="UTC"),
    start_date=datetime(2026, 1, 1),
    end_date=datetime(2026, 1, 13),
    catchup=True,
):
    EmptyOperator(task_id="work")
