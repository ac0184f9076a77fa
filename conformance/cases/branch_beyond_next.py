"""A branch may name a task that does not follow it directly, or at all."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state = {next = "skipped", last = "skipped"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator

with DAG("case", schedule=None):
    choose = BranchPythonOperator(task_id="choose", python_callable=lambda: ["last", "apart"])
    choose >> EmptyOperator(task_id="next") >> EmptyOperator(task_id="last")
    EmptyOperator(task_id="apart")
