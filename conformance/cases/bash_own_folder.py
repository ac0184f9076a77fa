"""A command starts in a folder that it can write, and reads no input."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "1"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command="echo 1 >conformance.$$ && cat conformance.$$ && rm conformance.$$")
