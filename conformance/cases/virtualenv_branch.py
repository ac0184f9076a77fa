"""An external Python chooses a branch, from another task's result."""

# /// conformance
# row = "virtualenvs"
# airflow = [2]
# expect.state.small = "skipped"
# ///

import sys

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):

    @task.branch_external_python(python=sys.executable, expect_airflow=False)
    def choose(rows):
        return "large" if int(rows) > 5 else "small"

    rows = BashOperator(task_id="rows", bash_command="echo 9").output
    choose(rows) >> [EmptyOperator(task_id="large"), EmptyOperator(task_id="small")]
