"""A task's result is the next one's argument, and a returned dict gives an XCom for each key."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.double.return_value = 6
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def count() -> dict:
        return {"rows": 3, "table": "sales"}

    @task
    def double(rows):
        return 2 * rows

    double(count()["rows"])
