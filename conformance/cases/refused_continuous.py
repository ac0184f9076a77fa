"""A DAG that runs again as soon as it has ended."""

# /// conformance
# row = "refused-timetables"
# airflow = [2, 3]
# refused = "max_active_runs=1"
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule="@continuous", start_date=datetime(2026, 1, 1), max_active_runs=1):
    EmptyOperator(task_id="work")
