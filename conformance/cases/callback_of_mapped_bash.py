"""Each failed instance of a mapped command calls back with its own index."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state = {"each[0]" = "failed", "each[2]" = "failed"}
# expect.note = {0 = ["each"], 2 = ["each"]}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note


def alert(context):
    note(str(context["ti"].map_index), context["ti"].task_id)


with DAG("case", schedule=None):
    BashOperator.partial(task_id="each", on_failure_callback=alert).expand(bash_command=["exit 1", "true", "exit 2"])
