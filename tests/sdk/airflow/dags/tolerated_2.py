"""Airflow 2: a run that tolerates failures, whose tasks have called their own callbacks."""

import os

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator


def divide(by, params):
    return os._exit(3) if params.get("dies") and by else 1 / by


with DAG("tolerated_2", schedule=None):
    calling = {"python_callable": divide, "on_failure_callback": lambda context: print(context["exception"])}
    [
        PythonOperator(task_id="one", op_args=[0], **calling),
        PythonOperator.partial(task_id="items", **calling).expand(op_args=[[0], [1]]),
        BashOperator(task_id="silent", bash_command="exit 1"),
    ] >> EmptyOperator(task_id="end", trigger_rule="all_done")
