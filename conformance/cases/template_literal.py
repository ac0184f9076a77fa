"""`literal` keeps text from being rendered."""

# /// conformance
# row = "templates"
# airflow = [2]
# expect.rendered.show = ["{{ ds }}", "2026-03-04"]
# ///

from airflow import DAG
from airflow.utils.template import literal
from probe import Render

with DAG("case", schedule=None):
    Render(task_id="show", fields=[literal("{{ ds }}"), "{{ ds }}"])
