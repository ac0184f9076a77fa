"""In Airflow 2 a DAG with a start_date and no schedule is daily."""

# /// conformance
# row = "defaults-schedule"
# airflow = [2]
# look = "schedule"
# expect.schedule.date = ["2026-01-01 05:00", "2026-01-02 05:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", start_date=datetime(2026, 1, 1, 5), end_date=datetime(2026, 1, 3)):
    EmptyOperator(task_id="work")
