"""@once gives one run, at the start_date."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# look = "schedule"
# expect.schedule.date = ["2026-01-01 00:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="@once", start_date=datetime(2026, 1, 1)):
    EmptyOperator(task_id="work")
