"""A pull from another DAG that allows it. Airflow ignores `xcom_readers`."""

# /// conformance
# row = "xcoms"
# airflow = [2]
# runs = [{dag = "source"}, {}]
# expect.xcom."case#1/read".return_value = "7"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

with DAG("source", schedule=None) as source:
    source.xcom_readers = ["case"]
    BashOperator(task_id="load", bash_command="echo 7")
with DAG("case", schedule=None):

    @task
    def read(ti=None):
        return ti.xcom_pull(dag_id="source", task_ids="load")

    read()
