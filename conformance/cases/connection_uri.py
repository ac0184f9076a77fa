"""The parts of a connection's URI."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.db = "postgresql://me:p%40ss@db.example:5433/sales?sslmode=require&n=1"
# expect.xcom.read.return_value = {conn_type = "postgres", port = 5433, schema = "sales"}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from probe import attributes

with DAG("case", schedule=None):

    @task
    def read():
        found = BaseHook.get_connection("db")
        assert found.password == "p@ss"
        return attributes(found, "conn_id conn_type host port login schema extra extra_dejson description")

    read()
