"""A command that ends in .sh is a template file."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# files."scripts/load.sh" = "echo {{ params.table }} {{ ds }}"
# expect.xcom.work.return_value = "sales 2026-03-04"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command="scripts/load.sh", params={"table": "sales"})
