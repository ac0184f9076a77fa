"""A task waits five minutes between tries, unless it says otherwise."""

# /// conformance
# row = "defaults-retry-delay"
# airflow = [2, 3]
# expect.xcom.read.return_value = "0:05:00"
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(task_id="read", python_callable=lambda **context: str(context["task"].retry_delay))
