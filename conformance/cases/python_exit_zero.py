"""In Airflow 2 a task that exits with 0 succeeds."""

# /// conformance
# row = "python"
# airflow = [2]
# expect.state.work = "success"
# ///

import sys

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(task_id="work", python_callable=lambda: sys.exit(0))
