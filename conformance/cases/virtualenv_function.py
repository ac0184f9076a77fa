"""A virtualenv task gets arguments, context and variables, but not the file's globals."""

# /// conformance
# row = "virtualenvs"
# airflow = [2]
# expect.xcom.work.return_value = [3, "2026-03-04", "eu", false]
# ///

import sys

from airflow import DAG
from airflow.decorators import task

OUTSIDE = 1
with DAG("case", schedule=None):

    @task.external_python(python=sys.executable, env_vars={"REGION": "eu"}, expect_airflow=False)
    def work(rows, ds=None):
        import os

        return [rows, ds, os.environ["REGION"], "OUTSIDE" in globals()]

    work(3)
