"""Airflow 2 or 3: when callbacks are called, and how timeouts and sensors end. Every event is a line in the log."""

import os
import sys
import time
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowTaskTimeout
from airflow.operators.bash import BashOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sensors.base import BaseSensorOperator


def tell(event):
    def callback(context, *_):
        ti = context["ti"]
        print(f"EVENT {ti.task_id} {ti.map_index} {ti.try_number} {event}")

    return callback


def keep_verdict(context):
    ti = context["ti"]
    ti.xcom_push(key="verdict", value=f"saw {ti.xcom_pull(task_ids=ti.task_id)}")


def sum_up(context):
    failed = context["dag_run"].get_task_instances(state=["failed"])
    print("FAILED", sorted(ti.map_index for ti in failed if ti.task_id == "pods" and ti.end_date >= ti.start_date))


class Submit(BaseSensorOperator):
    def execute(self, context):
        tell("submit")(context)
        self.pokes = 0
        super().execute(context)
        return self.pokes

    def poke(self, context):
        self.pokes += 1
        return self.pokes == 3


EVERY = {f"on_{event}_callback": tell(event) for event in ("success", "failure", "retry", "skipped")}
BRIEFLY = timedelta(seconds=0.05)

with DAG(
    "calling_back",
    schedule=None,
    start_date=datetime(2024, 1, 1),
    default_args={**EVERY, "retry_delay": timedelta(0)},
    on_failure_callback=sum_up,
):

    @task
    def exits(code):
        sys.exit(code)

    @task(retries=1)
    def killed(ti=None):
        if ti.try_number == 1:
            os._exit(1)

    @task(execution_timeout=BRIEFLY)
    def swallows():
        for _ in range(60):
            try:
                time.sleep(1)
            except Exception as error:
                print(error)

    @task(execution_timeout=BRIEFLY)
    def catches():
        try:
            time.sleep(60)
        except AirflowTaskTimeout:
            return "partial"

    @task(retries=3, on_retry_callback=lambda context: context["ti"].set_state("failed"))
    def gives_up():
        raise ValueError("for good")

    @task(pre_execute=tell("pre"), on_execute_callback=tell("execute"), post_execute=tell("post"))
    def ordered():
        return 17

    @task(on_success_callback=None)
    def reads(ti=None):
        return ti.xcom_pull(task_ids="probe", key="verdict")

    exits.expand(code=[0, 99])
    killed(), swallows(), catches(), gives_up(), ordered()
    BashOperator(task_id="probe", bash_command="echo 17", on_success_callback=keep_verdict) >> reads()
    BashOperator.partial(task_id="each").expand(bash_command=["exit 1", "true", "exit 99"])
    Submit(task_id="job", poke_interval=0.01)
    KubernetesPodOperator.partial(task_id="pods", image="busybox", retries=1).expand(cmds=[["false"], ["true"]])
