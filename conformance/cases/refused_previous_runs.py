"""A search of Airflow's runs."""

# /// conformance
# row = "refused-internals"
# airflow = [2]
# refused = "ExternalTaskSensor"
# expect.xcom.count.return_value = 1
# ///

from airflow import DAG
from airflow.models import DagRun
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(task_id="count", python_callable=lambda: len(DagRun.find(dag_id="case")))
