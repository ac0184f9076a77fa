"""Only the last command's status counts, and skip_on_exit_code replaces 99."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.state = {usual = "skipped", chosen = "skipped", replaced = "failed"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="goes_on", bash_command="false; false | true")
    BashOperator(task_id="usual", bash_command="exit 99")
    BashOperator(task_id="chosen", bash_command="exit 4", skip_on_exit_code=[3, 4])
    BashOperator(task_id="replaced", bash_command="exit 99", skip_on_exit_code=None)
