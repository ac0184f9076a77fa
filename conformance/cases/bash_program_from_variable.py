"""A variable names the program, and a param its folder."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# variables.printer = "echo"
# expect.xcom.work.return_value = "/usr/bin"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"root": "/usr"}):
    BashOperator(task_id="work", bash_command="cd {{ params.root }}/bin && {{ var.value.printer }} $PWD")
