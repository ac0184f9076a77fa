"""Airflow cannot store a Path."""

# /// conformance
# row = "xcoms"
# airflow = [3]
# expect.state = {make = "failed", read = "upstream_failed"}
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
