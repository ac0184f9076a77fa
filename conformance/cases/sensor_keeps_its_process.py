"""In poke mode, execute runs once and the sensor keeps its attributes."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.note.call = ["submit", 1, 2, 3]
# ///

from airflow import DAG
from airflow.sensors.base import BaseSensorOperator
from probe import note


class Job(BaseSensorOperator):
    def execute(self, context):
        note("call", "submit")
        self.count = 0
        return super().execute(context)

    def poke(self, context):
        self.count += 1
        note("call", self.count)
        return self.count == 3


with DAG("case", schedule=None):
    Job(task_id="job", poke_interval=0.1)
