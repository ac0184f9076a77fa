"""A short circuit overrides trigger rules, unless it is told to respect them."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state = {all_next = "skipped", all_last = "skipped", near_next = "skipped"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import ShortCircuitOperator

with DAG("case", schedule=None):
    for name in ("all", "near"):
        gate = ShortCircuitOperator(task_id=name, python_callable=list, ignore_downstream_trigger_rules=name == "all")
        gate >> EmptyOperator(task_id=f"{name}_next") >> EmptyOperator(task_id=f"{name}_last", trigger_rule="all_done")
    ShortCircuitOperator(task_id="open", python_callable=lambda: "yes") >> EmptyOperator(task_id="open_next")
