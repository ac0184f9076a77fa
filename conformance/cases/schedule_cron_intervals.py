"""In Airflow 2 a cron line gives intervals, and a run is due at the end of its own."""

# /// conformance
# row = "defaults-window"
# airflow = [2]
# look = "schedule"
# expect.schedule.due = ["2026-01-02 06:00", "2026-01-03 06:00"]
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="0 6 * * *", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 1, 3), catchup=True):
    EmptyOperator(task_id="work")
