"""A connection as JSON, one with a scheme in its host, and a type with a dash."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.as_json = '{"conn_type": "mysql", "host": "db", "login": "me", "port": "3306", "extra": {"a": [1]}}'
# connections.api = "http://https://me:word@api.example:8443/v1"
# connections.cloud = "google-cloud-platform://?__extra__=%7B%22project%22%3A+%7B%22id%22%3A+1%7D%7D"
# expect.xcom.read.return_value = {api.host = "https://api.example", cloud.conn_type = "google_cloud_platform"}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from probe import attributes

with DAG("case", schedule=None):

    @task
    def read():
        found = [BaseHook.get_connection("as_json"), BaseHook.get_connection("api"), BaseHook.get_connection("cloud")]
        return {each.conn_id: attributes(each, "conn_type host port login schema extra_dejson") for each in found}

    read()
