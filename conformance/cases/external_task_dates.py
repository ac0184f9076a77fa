"""execution_delta and execution_date_fn choose the other run, and a group stands for its tasks."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# runs = [{dag = "source", date = "2026-03-04T05:30:00+00:00"}, {}]
# expect.state."case#1/same_date" = "skipped"
# ///

from datetime import timedelta

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.utils.task_group import TaskGroup

with DAG("source", schedule=None), TaskGroup("load"):
    EmptyOperator(task_id="a")
with DAG("case", schedule=None, default_args={"external_dag_id": "source", "poke_interval": 1, "timeout": 2}):
    ExternalTaskSensor(task_id="delta", external_task_group_id="load", execution_delta=timedelta(hours=1))
    ExternalTaskSensor(task_id="function", execution_date_fn=lambda day: [day.replace(hour=5)])
    ExternalTaskSensor(task_id="same_date", soft_fail=True)
