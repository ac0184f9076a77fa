"""A callback executes an operator, and reads the instance's times."""

# /// conformance
# row = "callbacks"
# airflow = [2]
# expect.state.work = "failed"
# expect.note.failure = [["sent", true, true]]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from probe import note


def alert(context):
    ti = context["task_instance"]
    sent = BashOperator(task_id="alert", bash_command="echo sent").execute(context=context)
    note("failure", [sent, ti.end_date >= ti.start_date, bool(ti.log_url)])


with DAG("case", schedule=None):
    PythonOperator(task_id="work", python_callable=lambda: 1 / 0, on_failure_callback=alert)
