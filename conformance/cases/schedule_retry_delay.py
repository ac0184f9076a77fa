"""A task waits five minutes between tries, unless it says otherwise."""

# /// conformance
# row = "defaults-retry-delay"
# airflow = [2, 3]
# expect.xcom.read.return_value = 300.0
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(
        task_id="read", retries=1, python_callable=lambda **context: context["task"].retry_delay.total_seconds()
    )
