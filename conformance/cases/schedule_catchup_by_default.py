"""Airflow 2 catches up unless told not to."""

# /// conformance
# row = "defaults-catchup"
# airflow = [2]
# look = "schedule"
# expect.schedule.date = ["2026-01-01 00:00", "2026-02-01 00:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="@monthly", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 2, 15)):
    EmptyOperator(task_id="work")
