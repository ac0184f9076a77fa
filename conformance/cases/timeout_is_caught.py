"""A task that catches its timeout by name may still succeed."""

# /// conformance
# row = "timeouts"
# airflow = [2, 3]
# expect.xcom.work.return_value = "partial"
# ///

import time
from datetime import timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowTaskTimeout

with DAG("case", schedule=None):

    @task(execution_timeout=timedelta(seconds=1))
    def work():
        try:
            time.sleep(20)
        except AirflowTaskTimeout:
            return "partial"

    work()
