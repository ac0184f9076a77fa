"""Work is skipped with its setup, whatever its trigger rule."""

# /// conformance
# row = "setup-teardown"
# airflow = [2, 3]
# expect.state = {up = "skipped", first = "skipped", work = "skipped", down = "skipped"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):
    up = BashOperator(task_id="up", bash_command="exit 99")
    work = BashOperator(task_id="work", bash_command="true", trigger_rule="none_failed")
    (
        up
        >> EmptyOperator(task_id="first")
        >> work
        >> BashOperator(task_id="down", bash_command="true").as_teardown(setups=up)
    )
