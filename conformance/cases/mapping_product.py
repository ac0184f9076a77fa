"""Two arguments give every pair, in order, and a dict gives its items."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom."pair[1]".return_value = "a2"
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def pair(x, y):
        return f"{x}{y}"

    @task
    def item(entry):
        return list(entry)

    pair.expand(x=["a", "b"], y=[1, 2])
    item.expand(entry={"k": 1})
