"""A long last line fails nothing, and the next task reads it."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.size.return_value = 6000
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):

    @task
    def size(line):
        return len(line)

    size(BashOperator(task_id="fetch", bash_command="printf '%06000d\\n' 1").output)
