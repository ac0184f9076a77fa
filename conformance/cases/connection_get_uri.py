"""get_uri gives a connection back as a URI."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.store = "my-store://me@files.example:21/in%2Fbox?mode=a+b"
# expect.xcom.read.return_value = "my-store://me@files.example:21/in%2Fbox?mode=a+b"
# ///

from airflow import DAG
from airflow.hooks.base import BaseHook
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(task_id="read", python_callable=lambda: BaseHook.get_connection("store").get_uri())
