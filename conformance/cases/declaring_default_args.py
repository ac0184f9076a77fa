"""A task's own arguments beat its group's defaults, which beat the DAG's."""

# /// conformance
# row = "declaring"
# airflow = [2, 3]
# expect.rendered = {top = "dag 1", "g.inner" = "group 1", "g.own" = "own 1"}
# ///

from airflow import DAG
from airflow.utils.task_group import TaskGroup
from probe import Render

with DAG(
    "case",
    schedule=None,
    default_args={"owner": "dag", "retries": 1, "fields": "{{ task.owner }} {{ task.retries }}", "unknown": 1},
):
    Render(task_id="top")
    with TaskGroup("g", default_args={"owner": "group"}):
        Render(task_id="inner")
        Render(task_id="own", owner="own")
