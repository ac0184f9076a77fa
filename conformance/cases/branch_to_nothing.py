"""A branch that returns None skips all, and one that names no task fails."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state = {a = "skipped", wrong = "failed", b = "upstream_failed"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator

with DAG("case", schedule=None):
    BranchPythonOperator(task_id="none", python_callable=lambda: None) >> EmptyOperator(task_id="a")
    BranchPythonOperator(task_id="wrong", python_callable=lambda: "nobody") >> EmptyOperator(task_id="b")
