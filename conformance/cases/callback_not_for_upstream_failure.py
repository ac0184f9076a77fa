"""A task that never ran calls no failure callback."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state = {first = "failed", second = "upstream_failed"}
# expect.note.failure = ["first"]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from probe import note


def alert(context):
    note("failure", context["task_instance"].task_id)


with DAG("case", schedule=None, default_args={"on_failure_callback": alert}):
    BashOperator(task_id="first", bash_command="false") >> EmptyOperator(task_id="second")
