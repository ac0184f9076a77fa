"""AIRFLOW_VAR_ variables count, in tasks and in templates."""

# /// conformance
# row = "variables"
# airflow = [2, 3]
# env.AIRFLOW_VAR_REGION = "eu"
# expect.xcom.read.return_value = ["eu", "eu"]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable

with DAG("case", schedule=None):

    @task
    def read(rendered):
        return [Variable.get("region"), rendered]

    read("{{ var.value.region }}")
