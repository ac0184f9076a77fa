"""A task needs only the connection that it comes to ask for."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.test_db = "postgres://test.example"
# expect.xcom.read.return_value = "test.example"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook

with DAG("case", schedule=None, params={"live": False}):

    @task
    def read(params=None):
        if params["live"]:
            return BaseHook.get_connection("live_db").host
        return BaseHook.get_connection("test_db").host

    read()
