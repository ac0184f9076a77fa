"""A task is mapped over a result, and the next one gets all its values."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom.total.return_value = 36
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def numbers():
        return [1, 2, 3]

    @task
    def add(x, y):
        return x + y

    @task
    def total(values):
        return sum(values)

    total(add.partial(y=10).expand(x=numbers()))
