"""A DAG's success callback can read the run and its tasks."""

# /// conformance
# row = "callbacks"
# airflow = [2]
# expect.note.success = [["success", "success", "2026-03-04", [["load", "success"]], "7"]]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import note


def report(context):
    run = context["dag_run"]
    states = [[each.task_id, each.state] for each in run.get_task_instances()]
    note("success", [context["reason"], run.state, context["ds"], states, context["ti"].xcom_pull(task_ids="load")])


with DAG("case", schedule=None, on_success_callback=report):
    BashOperator(task_id="load", bash_command="echo 7")
