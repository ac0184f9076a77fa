"""Airflow's options are read through `conf`."""

# /// conformance
# row = "environment"
# airflow = [2, 3]
# env = {AIRFLOW__TEAM__NAME = "data", AIRFLOW__TEAM__SIZE = "4"}
# expect.xcom.data.return_value = [4, "none", false]
# ///

from airflow import DAG
from airflow.configuration import conf
from airflow.operators.python import PythonOperator


def read():
    return [conf.getint("team", "size"), conf.get("team", "absent", fallback="none"), conf.has_option("team", "absent")]


with DAG("case", schedule=None):
    PythonOperator(task_id=conf.get("team", "name"), python_callable=read)
