"""A command's retry callback sees each try that fails but the last."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.retry = [[1, "up_for_retry"]]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note


def retried(context):
    note("retry", [context["ti"].try_number, context["ti"].state])


with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command="false", retries=1, retry_delay=0, on_retry_callback=retried)
