"""In reschedule mode, each poke starts afresh within one try."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.note.poke = [[1, 1], [1, 1]]
# ///

from airflow import DAG
from airflow.sensors.base import BaseSensorOperator
from probe import note, notes


class Twice(BaseSensorOperator):
    count = 0

    def poke(self, context):
        self.count += 1
        note("poke", [self.count, context["ti"].try_number])
        return len(notes("poke")) == 2


with DAG("case", schedule=None):
    Twice(task_id="wait", mode="reschedule", poke_interval=1)
