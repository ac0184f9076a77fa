"""Only a task that skips itself calls on_skipped_callback."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state = {first = "skipped", second = "skipped"}
# expect.note.skipped = ["first"]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note


def skipped(context):
    note("skipped", context["ti"].task_id)


with DAG("case", schedule=None, default_args={"on_skipped_callback": skipped}):
    BashOperator(task_id="first", bash_command="exit 99") >> BashOperator(task_id="second", bash_command="true")
