"""A notifier's templates are rendered with the task's context."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# providers = true
# expect.note.sent = ["work on 2026-03-04"]
# ///

from airflow import DAG
from airflow.notifications.basenotifier import BaseNotifier
from airflow.operators.bash import BashOperator
from probe import note


class Pager(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        note("sent", self.text)


with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command="true", on_success_callback=Pager("{{ ti.task_id }} on {{ ds }}"))
