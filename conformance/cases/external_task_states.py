"""ExternalTaskSensor follows the states of another DAG's tasks."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# runs = [{dag = "source"}, {}]
# expect.state = {bad = "failed", "case#1/failing" = "failed", "case#1/skipping" = "skipped"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.sensors.external_task import ExternalTaskSensor

with DAG("source", schedule=None):
    EmptyOperator(task_id="good")
    BashOperator(task_id="bad", bash_command="false")
with DAG("case", schedule=None, default_args={"external_dag_id": "source", "poke_interval": 1, "timeout": 10}):
    ExternalTaskSensor(task_id="one", external_task_id="good")
    ExternalTaskSensor(task_id="failing", external_task_ids=["good", "bad"], failed_states=["failed"])
    ExternalTaskSensor(task_id="skipping", external_task_id="bad", skipped_states=["failed"])
    ExternalTaskSensor(task_id="whole", allowed_states=["failed"])
