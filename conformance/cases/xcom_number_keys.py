"""A dict's keys are text once it has been stored."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.xcom.read.return_value = ["1"]
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def make():
        return {1: "a"}

    @task
    def read(table):
        return list(table)

    read(make())
