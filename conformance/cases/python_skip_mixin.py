"""An operator of one's own skips the tasks after it."""

# /// conformance
# row = "branching"
# airflow = [2]
# expect.state.after = "skipped"
# ///

from airflow import DAG
from airflow.models import BaseOperator, SkipMixin
from airflow.operators.empty import EmptyOperator


class Gate(BaseOperator, SkipMixin):
    def execute(self, context):
        self.skip(context["dag_run"], context["logical_date"], context["task"].get_flat_relatives(upstream=False))


with DAG("case", schedule=None):
    Gate(task_id="gate") >> EmptyOperator(task_id="after", trigger_rule="all_done")
