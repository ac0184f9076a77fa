"""A task whose template fails calls its failure callback."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.failure = ["work"]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note

with DAG(
    "case", schedule=None, default_args={"on_failure_callback": lambda context: note("failure", context["ti"].task_id)}
):
    BashOperator(task_id="work", bash_command="echo {{ dag_run.conf['absent'] }}")
