"""A DeadlineAlert is not called in a run that is on time."""

# /// conformance
# row = "deadlines"
# airflow = [3]
# files."alerts.py" = "async def late(**kwargs): pass"
# expect.xcom.work.return_value = "done"
# ///

from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, AsyncCallback, DeadlineAlert, DeadlineReference

alert = DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, timedelta(hours=1), AsyncCallback("alerts.late"))
with DAG("case", deadline=alert):
    BashOperator(task_id="work", bash_command="echo done")
