"""A run may have keys that the DAG does not declare, and they join its params."""

# /// conformance
# row = "defaults-conf"
# airflow = [2, 3]
# runs = [{conf = {extra = "given"}}]
# expect.rendered.show = ["given", "given"]
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None, params={"size": 1}):
    Render(task_id="show", fields=["{{ dag_run.conf.extra }}", "{{ params.extra }}"])
