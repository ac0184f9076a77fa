"""What one task does to params and conf, the next does not see."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# runs = [{conf = {size = 2}}]
# expect.xcom.read.return_value = [2, 2]
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None, params={"size": 1}):

    @task
    def change(params=None):
        params["size"] = 9

    @task
    def read(params=None, dag_run=None):
        return [params["size"], dag_run.conf["size"]]

    change() >> read()
