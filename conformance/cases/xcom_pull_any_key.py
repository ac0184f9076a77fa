"""In Airflow 2, key=None is any key."""

# /// conformance
# row = "xcoms"
# airflow = [2]
# expect.xcom.read.return_value = 5
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def push(ti=None):
        ti.xcom_push(key="rows", value=5)

    @task
    def read(ti=None):
        return ti.xcom_pull(task_ids="push", key=None)

    push() >> read()
