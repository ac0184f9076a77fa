"""reset_dag_run runs an existing run again."""

# /// conformance
# row = "other-dags"
# airflow = [2]
# expect.note.child = ["only", "only"]
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from probe import note

with DAG(
    "case",
    schedule=None,
    default_args={"trigger_dag_id": "child", "trigger_run_id": "only", "wait_for_completion": True, "poke_interval": 1},
):
    TriggerDagRunOperator(task_id="first") >> TriggerDagRunOperator(task_id="start", reset_dag_run=True)
with DAG("child", schedule=None):
    PythonOperator(task_id="work", python_callable=lambda run_id: note("child", run_id))
