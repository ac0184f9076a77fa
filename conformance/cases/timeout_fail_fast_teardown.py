"""With fail_fast a teardown still runs."""

# /// conformance
# row = "timeouts"
# airflow = [3]
# expect.state = {work = "failed", after = "skipped"}
# expect.xcom.down.return_value = "down"
# ///

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("case", fail_fast=True):
    up, down, after = (BashOperator(task_id=name, bash_command=f"echo {name}") for name in ("up", "down", "after"))
    up >> BashOperator(task_id="work", bash_command="false") >> after >> down.as_teardown(setups=up)
