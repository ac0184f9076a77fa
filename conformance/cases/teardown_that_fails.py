"""A failed teardown fails neither the run nor what follows its group."""

# /// conformance
# row = "setup-teardown"
# airflow = [2, 3]
# expect.state."job.down" = "failed"
# expect.run."case#1" = "success"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

with DAG("case", schedule=None):
    with TaskGroup("job") as job:
        up = EmptyOperator(task_id="up")
        up >> EmptyOperator(task_id="work") >> BashOperator(task_id="down", bash_command="false").as_teardown(setups=up)
    job >> EmptyOperator(task_id="after")
