"""An sla does not touch a manual run."""

# /// conformance
# row = "deadlines"
# airflow = [2, 3]
# expect.xcom.work.return_value = "done"
# ///

from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note

with DAG(
    "case",
    schedule="@daily",
    start_date=datetime(2026, 1, 1),
    catchup=False,
    sla_miss_callback=lambda *_: note("missed"),
):
    BashOperator(task_id="work", bash_command="echo done", sla=timedelta(seconds=1))
