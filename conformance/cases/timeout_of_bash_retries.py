"""A command that times out is tried again."""

# /// conformance
# row = "timeouts"
# airflow = [2, 3]
# expect.tries.work = 2
# expect.xcom.work.return_value = "quick"
# ///

from datetime import timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(
        task_id="work",
        bash_command="if [ {{ ti.try_number }} = 1 ]; then sleep 20; fi; echo quick",
        execution_timeout=timedelta(seconds=2),
        retries=1,
        retry_delay=timedelta(0),
    )
