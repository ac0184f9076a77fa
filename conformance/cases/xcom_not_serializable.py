"""A result that cannot be stored fails its task."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.state.work = "failed"
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(task_id="work", python_callable=lambda: object())
