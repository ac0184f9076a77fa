"""An EmptyOperator with a callback calls it."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.note.success = ["done"]
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from probe import note

with DAG("case", schedule=None):
    EmptyOperator(task_id="done", on_success_callback=lambda context: note("success", context["ti"].task_id))
