"""LatestOnlyOperator skips nothing in a manual run."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# expect.state.work = "success"
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.latest_only import LatestOnlyOperator

with DAG("case", schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False):
    LatestOnlyOperator(task_id="latest") >> EmptyOperator(task_id="work")
