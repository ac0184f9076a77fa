"""A result that is no list cannot be mapped over."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.state = {give = "failed", each = "upstream_failed"}
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def give():
        return "abc"

    @task
    def each(x):
        return x

    each.expand(x=give())
