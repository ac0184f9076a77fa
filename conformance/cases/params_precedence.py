"""The run's conf beats a task's params, which beat the DAG's."""

# /// conformance
# row = "params"
# airflow = [2, 3]
# runs = [{conf = {c = "run"}}]
# expect.xcom.read.return_value = [{a = "dag", b = "task", c = "run"}, {c = "run"}]
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None, params=dict.fromkeys("abc", "dag")):

    @task(params=dict.fromkeys("bc", "task"))
    def read(params=None, dag_run=None):
        return [dict(params), dict(dag_run.conf)]

    read()
