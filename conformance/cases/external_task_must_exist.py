"""check_existence fails at once for a DAG or a task that does not exist."""

# /// conformance
# row = "other-dags"
# airflow = [2]
# expect.state = {no_dag = "failed", no_task = "failed"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.sensors.external_task import ExternalTaskSensor

with DAG("source", schedule=None):
    EmptyOperator(task_id="a")
with DAG("case", schedule=None, default_args={"check_existence": True}):
    ExternalTaskSensor(task_id="no_dag", external_dag_id="nowhere")
    ExternalTaskSensor(task_id="no_task", external_dag_id="source", external_task_id="nobody")
