"""Airflow 3's way to read the states of other tasks and runs."""

# /// conformance
# row = "refused-internals"
# airflow = [3]
# refused = "get_task_instances"
# expect.xcom.read.return_value.count = 1
# ///

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task
from probe import outcomes

with DAG("case"):

    @task
    def read(ti=None):
        run = {"dag_id": ti.dag_id, "run_ids": [ti.run_id]}
        return outcomes(
            states=lambda: ti.get_task_states(**run, task_ids=["first"])[ti.run_id],
            count=lambda: ti.get_ti_count(**run, states=["success"]),
        )

    BashOperator(task_id="first", bash_command="true") >> read()
