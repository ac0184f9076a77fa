"""A cycle is an error."""

# /// conformance
# row = "declaring"
# airflow = [2, 3]
# expect.rejected = true
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):
    first = EmptyOperator(task_id="first")
    first >> EmptyOperator(task_id="second") >> first
