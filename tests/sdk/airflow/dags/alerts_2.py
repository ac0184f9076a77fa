"""Airflow 2: callbacks, a timeout, and operators that skip or that execute others."""

import os
import time
from datetime import datetime, timedelta

from airflow import DAG
from airflow.exceptions import AirflowFailException
from airflow.models import BaseOperator, SkipMixin
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator, ShortCircuitOperator, get_current_context
from airflow.sensors.python import PythonSensor


def alert(kind):
    def send(context):
        ti = context["task_instance"]
        with open(os.path.join(context["params"]["folder"], f"{kind} {ti.task_id} {ti.state}"), "a") as file:  # noqa: PTH118, PTH123
            file.write(f"{context.get('exception')} {ti.log_url}\n")

    return send


def fail(error):
    raise error


class SlowOperator(BaseOperator):
    def execute(self, context):
        time.sleep(60)

    def on_kill(self):
        alert("kill")(get_current_context())


class GateOperator(BaseOperator, SkipMixin):
    def execute(self, context):
        self.skip(context["dag_run"], context["logical_date"], [self.dag.get_task("gated")])
        return BashOperator(task_id="inner", bash_command="echo first; echo last").execute(context)


with DAG(
    "alerts_2",
    start_date=datetime(2024, 1, 1),
    schedule=None,
    default_args={"on_failure_callback": alert("failure"), "retry_delay": 0},
    on_failure_callback=alert("dag"),
):
    PythonOperator(
        task_id="broken",
        python_callable=fail,
        op_args=[ValueError("no rows")],
        retries=1,
        on_retry_callback=alert("retry"),
    )
    PythonOperator(task_id="fatal", python_callable=fail, op_kwargs={"error": AirflowFailException("stop")}, retries=3)
    PythonOperator(task_id="killed", python_callable=lambda: os.kill(os.getpid(), 9))
    PythonOperator.partial(task_id="items", python_callable=lambda code: code and os._exit(code)).expand(
        op_args=[[0], [3]]
    )
    SlowOperator(task_id="slow", execution_timeout=timedelta(seconds=0.05))
    PythonSensor(task_id="late", python_callable=lambda: False, poke_interval=0.01, timeout=0.001)
    BashOperator(task_id="shell", bash_command="exit 2")
    gate = GateOperator(task_id="gate", on_success_callback=[lambda _: 1 / 0, alert("success")])
    gate >> [EmptyOperator(task_id="gated"), EmptyOperator(task_id="open")]
    (
        ShortCircuitOperator(task_id="check", python_callable=lambda: False, ignore_downstream_trigger_rules=False)
        >> EmptyOperator(task_id="next")
        >> EmptyOperator(task_id="cleanup", trigger_rule="all_done")
    )
