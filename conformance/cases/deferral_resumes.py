"""A deferred task resumes in the named method of a fresh operator, with its kwargs."""

# /// conformance
# row = "deferral"
# airflow = [2, 3]
# expect.xcom.wait.return_value = ["j1", "2026-03-04", false, 1]
# ///

from datetime import timedelta

from airflow import DAG
from airflow.models import BaseOperator
from airflow.triggers.temporal import TimeDeltaTrigger


class Wait(BaseOperator):
    template_fields = ("day",)
    day = "{{ ds }}"

    def execute(self, context):
        self.has_started = True
        self.defer(trigger=TimeDeltaTrigger(timedelta(0)), method_name="finish", kwargs={"job": "j1"})

    def finish(self, context, job, event=None):
        return [job, self.day, hasattr(self, "has_started"), context["ti"].try_number]


with DAG("case", schedule=None):
    Wait(task_id="wait")
