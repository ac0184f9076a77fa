"""A value that is marked safe is code."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "TWO"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"step": "echo two | tr a-z A-Z"}):
    BashOperator(task_id="work", bash_command="{{ params.step | safe }}")
