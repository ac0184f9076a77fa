"""Airflow makes every run since the start_date."""

# /// conformance
# row = "defaults-since"
# airflow = [2, 3]
# look = "schedule"
# settings.since = "2026-01-03T12:00:00Z"
# expect.schedule.date = ["2026-01-01 00:00", "2026-01-02 00:00", "2026-01-03 00:00", "2026-01-04 00:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="@daily", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 1, 4), catchup=True):
    EmptyOperator(task_id="work")
