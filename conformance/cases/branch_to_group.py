"""A branch may name a group, and so chooses its first tasks."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state.other = "skipped"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

with DAG("case", schedule=None):

    @task.branch
    def choose():
        return "load"

    with TaskGroup("load") as load:
        EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")
    choose() >> [load, EmptyOperator(task_id="other")]
