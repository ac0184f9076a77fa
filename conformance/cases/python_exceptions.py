"""A skip and a final failure are not tried again."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.state = {skip = "skipped", final = "failed", usual = "failed"}
# expect.tries.usual = 2
# ///

from functools import partial

from airflow import DAG
from airflow.exceptions import AirflowException, AirflowFailException, AirflowSkipException
from airflow.operators.python import PythonOperator


def throw(error):
    raise error("stop")


with DAG("case", schedule=None, default_args={"retries": 1, "retry_delay": 0}):
    for name, error in {"skip": AirflowSkipException, "final": AirflowFailException, "usual": AirflowException}.items():
        PythonOperator(task_id=name, python_callable=partial(throw, error))
