"""A missing variable is a KeyError in Airflow 2."""

# /// conformance
# row = "variables"
# airflow = [2]
# expect.xcom.read.return_value = "absent"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable

with DAG("case", schedule=None):

    @task
    def read():
        try:
            return Variable.get("watermark")
        except KeyError:
            return "absent"

    read()
