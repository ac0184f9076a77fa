"""A plain default does not fix a param's type."""

# /// conformance
# row = "params"
# airflow = [2, 3]
# runs = [{conf = {size = "large", names = 3}}]
# expect.xcom.read.return_value = {size = "large", names = 3}
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None, params={"size": 1, "names": ["a"]}):
    PythonOperator(task_id="read", python_callable=lambda params: dict(params))
