"""A start_date in default_args may be text."""

# /// conformance
# row = "schedules"
# airflow = [2]
# look = "schedule"
# expect.schedule.date = ["2026-01-04 00:00", "2026-01-11 00:00"]
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule_interval="@weekly", default_args={"start_date": "2026-01-01", "end_date": "2026-01-12"}):
    EmptyOperator(task_id="work")
