"""depends_on_past lets the first run go, and one after a success."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# runs = [{date = "2026-03-03T06:30:00+00:00"}, {}]
# expect.xcom."case#2/work".return_value = "2026-03-04"
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, start_date=datetime(2026, 1, 1)):
    BashOperator(task_id="work", bash_command="echo {{ ds }}", depends_on_past=True)
