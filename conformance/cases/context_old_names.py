"""A Python task asks for Airflow 2's names as arguments."""

# /// conformance
# row = "old-names"
# airflow = [2]
# expect.xcom.read.return_value.tomorrow_ds = "2026-03-05"
# ///

from datetime import datetime

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False):

    @task
    def read(execution_date=None, next_ds=None, prev_ds=None, tomorrow_ds=None, prev_execution_date=None):
        return {name: str(value) for name, value in locals().items()}

    read()
