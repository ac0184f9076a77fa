"""Native rendering also reads text that has no template in it."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.xcom.read.return_value = [5, [1], "five"]
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None, render_template_as_native_obj=True):

    @task
    def read(*values):
        return list(values)

    read("5", "[1]", "five")
