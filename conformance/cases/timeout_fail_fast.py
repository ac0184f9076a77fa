"""With fail_stop, a failure ends the tasks that have not run."""

# /// conformance
# row = "timeouts"
# airflow = [2]
# expect.state = {first = "failed", second = "skipped"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, fail_stop=True):
    BashOperator(task_id="first", bash_command="false") >> BashOperator(task_id="second", bash_command="true")
