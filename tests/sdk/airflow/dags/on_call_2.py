"""Airflow 2: default_args with every kind of callback and an sla, patient sensors, and a task that sums up the run."""

import functools
import json
from datetime import timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.dummy import DummyOperator
from airflow.operators.python import PythonOperator
from airflow.sensors.python import PythonSensor
from airflow.utils import timezone
from airflow.utils.state import State


def page(context, channel):
    ti = context["task_instance"]
    print(f"{channel}: {ti.operator} {ti.task_id}, try {ti.try_number} of {ti.max_tries + 1}")


def unreachable():
    raise OSError("503")


def summarise(dag_run, prev_ds, **context):
    ended = {ti.task_id: ti.state in State.success_states for ti in dag_run.get_task_instances(State.finished)}
    return [prev_ds, len(dag_run.get_task_instances()), sorted(name for name in ended if not ended[name])]


default_args = {
    "retries": 1,
    "retry_delay": timedelta(0),
    "sla": timedelta(hours=2),
    "on_failure_callback": functools.partial(page, channel="#on-call"),
    "on_retry_callback": functools.partial(page, channel="#data"),
}
with DAG("on_call", default_args=default_args, start_date=timezone.parse("2024-01-01"), schedule="0 5 * * 1-5"):
    patience = {"poke_interval": 0.01, "exponential_backoff": True, "max_wait": timedelta(minutes=10)}
    work = [
        BashOperator(
            task_id="flaky",
            bash_command="""test "$AIRFLOW_CTX_TRY_NUMBER" = 2 && echo '{"day": "{{ ds }}"}'""",
            output_processor=json.loads,
        ),
        BashOperator(task_id="hostile", bash_command="echo {{ params.who }}", params={"who": "$(id)"}),
        BashOperator(task_id="broken", bash_command="exit 1", on_retry_callback=None),
        PythonSensor(task_id="quiet", python_callable=unreachable, silent_fail=True, timeout=0.001, **patience),
        PythonSensor(task_id="optional", python_callable=unreachable, never_fail=True),
    ]
    summary = PythonOperator(task_id="summary", python_callable=summarise, trigger_rule="all_done")
    DummyOperator(task_id="start") >> work >> summary
