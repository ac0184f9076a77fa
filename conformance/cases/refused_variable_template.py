"""A template reads a variable that only the pod's environment has."""

# /// conformance
# row = "refused-environment"
# airflow = [2, 3]
# env.AIRFLOW_VAR_REGION = "eu"
# refused = "Variable.get"
# expect.rendered.show = "eu"
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None):
    Render(task_id="show", fields="{{ var.value.region }}")
