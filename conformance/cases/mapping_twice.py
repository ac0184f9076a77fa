"""A mapped task is mapped over another's results, without those that are None."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom."second[1]".return_value = 30
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def first(n):
        return n or None

    @task
    def second(n):
        return n * 10

    second.expand(n=first.expand(n=[1, 0, 3]))
