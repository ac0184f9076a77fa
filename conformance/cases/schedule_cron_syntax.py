"""A cron line with the last day of the month."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# look = "schedule"
# expect.schedule.date = ["2026-01-31 22:30", "2026-02-28 22:30"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="30 22 L * *", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 3, 1), catchup=True):
    EmptyOperator(task_id="work")
