"""Times, decimals, tuples and sets keep their types between tasks."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.xcom.read.return_value.price = "Decimal"
# ///

from datetime import date, timedelta
from decimal import Decimal

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def make():
        return {
            "price": Decimal("1.5"),
            "day": date(2026, 1, 2),
            "span": timedelta(hours=1),
            "pair": (1, 2),
            "set": {1},
            "big": 2**62,
        }

    @task
    def read(values):
        return {name: type(value).__name__ for name, value in values.items()}

    read(make())
