"""A success callback pulls what its task has returned, and pushes for the next task."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.xcom.after.return_value = "saw 17"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator


def record(context):
    context["ti"].xcom_push(key="verdict", value=f"saw {context['ti'].xcom_pull(task_ids='load')}")


with DAG("case", schedule=None):

    @task
    def after(ti=None):
        return ti.xcom_pull(task_ids="load", key="verdict")

    BashOperator(task_id="load", bash_command="echo 17", on_success_callback=record) >> after()
