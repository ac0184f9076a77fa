"""Airflow runs a value as shell code."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "two"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"name": "one; echo two"}):
    BashOperator(task_id="work", bash_command="echo {{ params.name }}")
