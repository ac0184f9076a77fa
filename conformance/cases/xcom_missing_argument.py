"""A missing result is None as an argument, and a missing key fails the reader."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.state.by_key = "failed"
# expect.xcom.whole.return_value = "None"
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def nothing():
        pass

    @task
    def read(value):
        return repr(value)

    result = nothing()
    read.override(task_id="whole")(result)
    read.override(task_id="by_key")(result["rows"])
