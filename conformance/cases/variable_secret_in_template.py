"""A Python task's template reads an AIRFLOW_VAR_ variable."""

# /// conformance
# row = "variables"
# airflow = [2, 3]
# providers = true
# env.AIRFLOW_VAR_REGION = "eu"
# expect.rendered.show = "eu"
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None):
    Render(task_id="show", fields="{{ var.value.region }}")
