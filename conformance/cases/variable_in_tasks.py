"""Variable.get in a task, with JSON and a missing key."""

# /// conformance
# row = "variables"
# airflow = [2, 3]
# variables = {region = "eu", sizes = '{"a": [1]}'}
# expect.xcom.read.return_value = {text = "eu", parsed = {a = [1]}, default = "none", missing = "ERROR"}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from probe import outcomes

with DAG("case", schedule=None):

    @task
    def read():
        get = Variable.get
        return outcomes(
            text=lambda: get("region"),
            parsed=lambda: get("sizes", deserialize_json=True),
            default=lambda: get("absent", "none"),
            missing=lambda: get("absent"),
        )

    read()
