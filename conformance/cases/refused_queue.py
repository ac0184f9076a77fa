"""A task for the workers of a queue."""

# /// conformance
# row = "refused-workers"
# airflow = [2, 3]
# refused = "pod_template"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command="true", queue="gpu")
