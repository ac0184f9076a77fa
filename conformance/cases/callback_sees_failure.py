"""A failure callback gets the error, and the instance in its final state."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.failure = [["ValueError", "bad row", "failed", 1, "work"]]
# ///

from airflow import DAG
from airflow.decorators import task
from probe import note


def alert(context):
    error, ti = context["exception"], context["ti"]
    note("failure", [type(error).__name__, str(error), ti.state, ti.try_number, context["task"].task_id])


with DAG("case", schedule=None):

    @task(on_failure_callback=alert)
    def work():
        raise ValueError("bad row")

    work()
