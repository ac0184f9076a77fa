"""A second trigger with the same run id fails, or is skipped."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# expect.state = {again = "failed", lenient = "skipped"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator

with DAG("case", schedule=None, default_args={"trigger_dag_id": "child", "trigger_run_id": "only", "poke_interval": 1}):
    TriggerDagRunOperator(task_id="first", wait_for_completion=True) >> [
        TriggerDagRunOperator(task_id="again"),
        TriggerDagRunOperator(task_id="lenient", skip_when_already_exists=True),
    ]
with DAG("child", schedule=None):
    EmptyOperator(task_id="work")
