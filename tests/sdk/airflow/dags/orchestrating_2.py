"""Airflow 2: one DAG starts another, and waits for it."""

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sensors.external_task import ExternalTaskSensor

with DAG("the_child", start_date=datetime(2024, 1, 1), schedule=None):
    KubernetesPodOperator(
        task_id="work",
        name="work",
        image="busybox:1.36",
        cmds=["sh", "-c"],
        arguments=['test "$TABLE" = orders'],
        env_vars={"TABLE": "{{ dag_run.conf['table'] }}"},
        get_logs=True,
        is_delete_operator_pod=True,
    )

with DAG("orchestrating_2", start_date=datetime(2024, 1, 1), schedule=None):
    table = BashOperator(task_id="table", bash_command="echo orders")
    start = TriggerDagRunOperator(
        task_id="start", trigger_dag_id="the_child", conf={"table": table.output}, execution_date="{{ ts }}"
    )
    start >> ExternalTaskSensor(
        task_id="done", external_dag_id="the_child", external_task_id="work", failed_states=["failed"], timeout=60
    )
