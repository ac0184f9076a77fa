"""A CronDataIntervalTimetable gives intervals in Airflow 3, and Friday's spans the weekend."""

# /// conformance
# row = "schedules"
# airflow = [3]
# look = "schedule"
# expect.schedule.end = ["2026-01-02 00:00", "2026-01-05 00:00"]
# ///

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

with DAG(
    "case",
    schedule=CronDataIntervalTimetable("0 0 * * 1-5", timezone="UTC"),
    start_date=datetime(2026, 1, 1),
    end_date=datetime(2026, 1, 2),
    catchup=True,
):
    EmptyOperator(task_id="work")
