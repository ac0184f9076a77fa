"""A task that fails is tried again, and knows the number of each try."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.tries.flaky = 3
# expect.note.try = [[1, 3], [2, 3], [3, 3]]
# ///

from datetime import timedelta

from airflow import DAG
from airflow.decorators import task
from probe import note

with DAG("case", schedule=None):

    @task(retries=3, retry_delay=timedelta(0))
    def flaky(ti=None):
        note("try", [ti.try_number, ti.max_tries])
        if ti.try_number < 3:
            raise ValueError("not yet")

    flaky()
