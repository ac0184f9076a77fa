"""A task that exits with a status calls its failure callback, and 99 is no skip."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.failure = [true]
# ///

import sys

from airflow import DAG
from airflow.decorators import task
from probe import note

with DAG("case", schedule=None):

    @task(on_failure_callback=lambda context: note("failure"))
    def work():
        sys.exit(99)

    work()
