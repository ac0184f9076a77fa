"""An external Python's error fails the task, and its chosen exit code skips it."""

# /// conformance
# row = "virtualenvs"
# airflow = [2, 3]
# expect.state = {skip = "skipped", fail = "failed"}
# ///

import sys

from airflow import DAG
from airflow.operators.python import ExternalPythonOperator


def leave(code):
    raise SystemExit(code)


with DAG(
    "case",
    schedule=None,
    default_args={"python": sys.executable, "python_callable": leave, "expect_airflow": False, "skip_on_exit_code": 7},
):
    ExternalPythonOperator(task_id="skip", op_args=[7])
    ExternalPythonOperator(task_id="fail", op_args=[99])
