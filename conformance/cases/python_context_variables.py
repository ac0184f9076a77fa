"""A task's process has the AIRFLOW_CTX variables."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.read.return_value.TASK_ID = "read"
# ///

import os

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None, default_args={"owner": "data"}):

    @task
    def read():
        return {
            name: os.environ.get(f"AIRFLOW_CTX_{name}") for name in ("DAG_ID", "TASK_ID", "DAG_OWNER", "TRY_NUMBER")
        }

    read()
