"""AIRFLOW_VAR_ variables count in tasks."""

# /// conformance
# row = "variables"
# airflow = [2, 3]
# env.AIRFLOW_VAR_REGION = "eu"
# expect.xcom.read.return_value = "eu"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable

with DAG("case", schedule=None):

    @task
    def read():
        return Variable.get("region")

    read()
