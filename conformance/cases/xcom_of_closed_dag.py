"""Airflow lets any DAG pull another's XComs."""

# /// conformance
# row = "xcoms"
# airflow = [2]
# runs = [{dag = "source"}, {}]
# expect.xcom."case#1/read".return_value = "7"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

with DAG("source", schedule=None):
    BashOperator(task_id="load", bash_command="echo 7")
with DAG("case", schedule=None):
    PythonOperator(task_id="read", python_callable=lambda ti: ti.xcom_pull(dag_id="source", task_ids="load"))
