"""A URI's options are text in a template too."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.api = "http://api.example?verify=false&size=5"
# expect.rendered.show."conn.api.extra_dejson" = "{'verify': 'false', 'size': '5'}"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(task_id="show", fields=templates("conn.api.extra_dejson", "conn.api.schema"))
