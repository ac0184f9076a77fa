"""Limits and weights are accepted, and change no result."""

# /// conformance
# row = "capacity"
# airflow = [2, 3]
# expect.xcom."each[1]".return_value = "2"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, max_active_runs=1, max_active_tasks=1):
    BashOperator.partial(
        task_id="each",
        max_active_tis_per_dag=1,
        max_active_tis_per_dagrun=1,
        priority_weight=5,
        weight_rule="upstream",
        pool="default_pool",
        pool_slots=2,
    ).expand(bash_command=["echo 1", "echo 2"])
