"""The result is the last line of either stream, and is empty after a blank line or no output."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom = {errors.return_value = "second", silent.return_value = "", spaces.return_value = "  a"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="errors", bash_command="echo first; echo second >&2")
    BashOperator(task_id="silent", bash_command="true")
    BashOperator(task_id="blank", bash_command="echo a; echo")
    BashOperator(task_id="spaces", bash_command="printf '  a  \\r\\n'")
