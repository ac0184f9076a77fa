"""A subclass builds the command in its constructor."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "dbt run 2026-03-04"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator


class Dbt(BashOperator):
    def __init__(self, verb, **kwargs):
        super().__init__(bash_command=f"echo dbt {verb} {{{{ ds }}}}", **kwargs)


with DAG("case", schedule=None):
    Dbt(task_id="work", verb="run")
