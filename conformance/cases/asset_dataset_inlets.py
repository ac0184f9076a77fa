"""Airflow 2's outlet_events and inlet_events take a dataset or its URI."""

# /// conformance
# row = "asset-updates"
# airflow = [2]
# expect.xcom.read.return_value = [{rows = 4}, {rows = 4}]
# ///

from airflow import DAG
from airflow.datasets import Dataset
from airflow.decorators import task

orders = Dataset("s3://lake/orders")
with DAG("case", schedule=None):

    @task(outlets=[orders])
    def write(outlet_events=None):
        outlet_events[orders].extra = {"rows": 4}

    @task(inlets=[orders])
    def read(inlet_events=None):
        return [inlet_events[orders][-1].extra, inlet_events["s3://lake/orders"][-1].extra]

    write() >> read()
