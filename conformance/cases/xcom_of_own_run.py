"""A pull may name its own DAG and run."""

# /// conformance
# row = "xcoms"
# airflow = [3]
# expect.xcom.read.return_value = "7"
# ///

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

with DAG("case"):

    @task
    def read(ti=None, run_id=None):
        return ti.xcom_pull(dag_id="case", task_ids="load", run_id=run_id)

    BashOperator(task_id="load", bash_command="echo 7") >> read()
