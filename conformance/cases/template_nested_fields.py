"""Templates are rendered within lists, tuples, dicts and objects with template_fields."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.xcom.read.return_value = ["/in/2026-03-04", "tuple", {days = ["20260304"]}]
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator


class Source:
    template_fields = ("path",)

    def __init__(self, path):
        self.path = path


def read(source, pair, table):
    return [source.path, type(pair).__name__, table]


with DAG("case", schedule=None):
    PythonOperator(
        task_id="read",
        python_callable=read,
        op_args=[Source("/in/{{ ds }}"), ("{{ ds }}", 1), {"days": ["{{ ds_nodash }}"]}],
    )
