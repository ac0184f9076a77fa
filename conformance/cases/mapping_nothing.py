"""An empty list skips the mapped task and what follows it."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.state = {each = "skipped", after = "skipped"}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):

    @task
    def none():
        return []

    @task
    def each(x):
        return x

    each.expand(x=none()) >> EmptyOperator(task_id="after")
