"""A callback's error changes no state, and the next callback of the list is still called."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.note.second = [true]
# ///

from airflow import DAG
from airflow.decorators import task
from probe import note

with DAG("case", schedule=None):

    @task(on_success_callback=[lambda context: 1 / 0, lambda context: note("second")])
    def work():
        return 1

    work()
