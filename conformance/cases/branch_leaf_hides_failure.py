"""Only the last tasks decide how a run ends."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state.bad = "failed"
# expect.run."case#1" = "success"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):
    BashOperator(task_id="bad", bash_command="false") >> EmptyOperator(task_id="end", trigger_rule="all_done")
