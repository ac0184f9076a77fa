"""A default of None that breaks its type makes a param required."""

# /// conformance
# row = "params"
# airflow = [2, 3]
# runs = [{conf = {month = "2026-01"}}]
# expect.rendered.show = "2026-01"
# ///

from airflow import DAG
from airflow.models.param import Param
from probe import Render

with DAG("case", schedule=None, params={"month": Param(None, type="string")}):
    Render(task_id="show", fields="{{ params.month }}")
