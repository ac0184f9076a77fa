"""A Path passes between tasks."""

# /// conformance
# row = "xcoms"
# airflow = [3]
# expect.xcom.read.return_value = "a.csv"
# ///

from pathlib import Path

from airflow.sdk import DAG, task

with DAG("case"):

    @task
    def make():
        return Path("/in/a.csv")

    @task
    def read(path):
        return path.name

    read(make())
