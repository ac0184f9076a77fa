"""@task.bash runs what its function returns, with templates rendered."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "3 2026-03-04 eu"
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task.bash(env={"REGION": "eu"})
    def work(rows):
        return f"echo {rows} {{{{ ds }}}} $REGION"

    work(3)
