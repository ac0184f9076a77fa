"""The error of a failed command is an AirflowException that names its exit code."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.failure = [[true, true]]
# ///

from airflow import DAG
from airflow.exceptions import AirflowException
from airflow.operators.bash import BashOperator
from probe import note


def alert(context):
    note("failure", [isinstance(context["exception"], AirflowException), "exit code 3" in str(context["exception"])])


with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command="exit 3", on_failure_callback=alert)
