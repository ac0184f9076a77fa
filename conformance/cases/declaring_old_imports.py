"""Airflow 1.10's import paths and arguments."""

# /// conformance
# row = "declaring"
# airflow = [2]
# expect.xcom.read.return_value = "old"
# ///

from airflow import DAG
from airflow.operators.bash_operator import BashOperator
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.python_operator import PythonOperator
from airflow.utils.dates import days_ago

old = DAG("case", schedule_interval=None, concurrency=2, default_args={"start_date": days_ago(3000)})
say = BashOperator(task_id="say", bash_command="echo old", dag=old)
read = PythonOperator(
    task_id="read", python_callable=lambda **context: context["ti"].xcom_pull("say"), provide_context=True, dag=old
)
DummyOperator(task_id="start", dag=old) >> say >> read
