"""A timedelta counts from the start_date."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# look = "schedule"
# expect.schedule.date = ["2026-01-01 00:10", "2026-01-01 01:40", "2026-01-01 03:10"]
# ///

from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG(
    "case",
    schedule=timedelta(minutes=90),
    start_date=datetime(2026, 1, 1, 0, 10),
    end_date=datetime(2026, 1, 1, 4),
    catchup=True,
):
    EmptyOperator(task_id="work")
