"""A task whose end_date has passed takes no part in the run."""

# /// conformance
# row = "declaring"
# airflow = [2]
# expect.state.current = "success"
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, start_date=datetime(2026, 1, 1)):
    BashOperator(task_id="current", bash_command="echo 1")
    BashOperator(task_id="retired", bash_command="echo 2", end_date=datetime(2026, 2, 1))
