"""A DAG's failure callback is called once, with the reason."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.failure = [["case", "task_failure"]]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note


def alert(context):
    note("failure", [context["dag"].dag_id, context["reason"]])


with DAG("case", schedule=None, on_failure_callback=alert, on_success_callback=lambda context: note("success")):
    BashOperator(task_id="work", bash_command="exit 1")
