"""Repeated calls and nested groups get Airflow's ids."""

# /// conformance
# row = "declaring"
# airflow = [2, 3]
# expect.state = {step__1 = "success", "outer.inner.leaf" = "success", bare = "success", "part__1.leaf" = "success"}
# ///

from airflow import DAG
from airflow.decorators import task, task_group
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

with DAG("case", schedule=None):

    @task
    def step():
        pass

    @task_group
    def part():
        EmptyOperator(task_id="leaf")

    step(), step(), part(), part()
    with TaskGroup("outer"), TaskGroup("inner"):
        EmptyOperator(task_id="leaf")
    with TaskGroup("flat", prefix_group_id=False):
        EmptyOperator(task_id="bare")
