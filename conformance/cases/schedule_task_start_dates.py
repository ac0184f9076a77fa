"""Without a start_date of its own, a DAG starts with its earliest task."""

# /// conformance
# row = "schedules"
# airflow = [2]
# look = "schedule"
# expect.schedule.date = ["2026-01-02 00:00", "2026-01-03 00:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="@daily", end_date=datetime(2026, 1, 3), default_args={"start_date": datetime(2026, 1, 3)}):
    EmptyOperator(task_id="early", start_date=datetime(2026, 1, 2))
    EmptyOperator(task_id="late")
