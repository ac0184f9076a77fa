"""A task that waits for what followed it in the last run."""

# /// conformance
# row = "refused-waits"
# airflow = [2, 3]
# refused = "max_active_runs=1"
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, start_date=datetime(2026, 1, 1)):
    BashOperator(task_id="work", bash_command="true", wait_for_downstream=True)
