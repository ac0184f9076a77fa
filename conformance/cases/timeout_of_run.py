"""A run within its dagrun_timeout is left alone."""

# /// conformance
# row = "timeouts"
# airflow = [2]
# expect.xcom.work.return_value = "0:10:00"
# ///

from datetime import timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, dagrun_timeout=timedelta(minutes=10)):
    BashOperator(task_id="work", bash_command="echo '{{ dag.dagrun_timeout }}'")
