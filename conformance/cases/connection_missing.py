"""A task can catch the error for a connection that does not exist."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# expect.xcom.read.return_value = "absent"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowNotFoundException
from airflow.hooks.base import BaseHook

with DAG("case", schedule=None):

    @task
    def read():
        try:
            return BaseHook.get_connection("nowhere").host
        except AirflowNotFoundException:
            return "absent"

    read()
