"""A branch skips the other path, but not a join that it also leads to directly."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state = {right = "skipped", after_right = "skipped"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator

with DAG("case", schedule=None):
    choose = BranchPythonOperator(task_id="choose", python_callable=lambda: "left")
    left, right, after = (EmptyOperator(task_id=name) for name in ("left", "right", "after_right"))
    join = EmptyOperator(task_id="join", trigger_rule="none_failed_min_one_success")
    choose >> [left, right, join]
    right >> after
    [left, after] >> join
