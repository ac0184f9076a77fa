"""A trigger of one's own gives its event's payload."""

# /// conformance
# row = "deferral"
# airflow = [2, 3]
# files."jobs.py" = """
# from airflow.triggers.base import BaseTrigger, TriggerEvent
# class Done(BaseTrigger):
#     def __init__(self, job):
#         super().__init__()
#         self.job = job
#     def serialize(self):
#         return "jobs.Done", {"job": self.job}
#     async def run(self):
#         yield TriggerEvent({"job": self.job})
# """
# expect.xcom.wait.return_value = {job = 7}
# ///

from airflow import DAG
from airflow.models import BaseOperator
from jobs import Done


class Wait(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Done(7), method_name="finish")

    def finish(self, context, event):
        return event


with DAG("case", schedule=None):
    Wait(task_id="wait")
