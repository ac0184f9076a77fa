"""`except Exception` does not catch a timeout, which calls on_kill and the failure callback."""

# /// conformance
# row = "timeouts"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.note.call = ["kill", true]
# ///

import time
from datetime import timedelta

from airflow import DAG
from airflow.exceptions import AirflowTaskTimeout
from airflow.models import BaseOperator
from probe import note


class Slow(BaseOperator):
    def execute(self, context):
        try:
            time.sleep(20)
        except Exception:
            note("call", "caught")

    def on_kill(self):
        note("call", "kill")


def alert(context):
    note("call", isinstance(context["exception"], AirflowTaskTimeout))


with DAG("case", schedule=None):
    Slow(task_id="work", execution_timeout=timedelta(seconds=1), on_failure_callback=alert)
