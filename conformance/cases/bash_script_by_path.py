"""A script beside the DAG file is run by its path, with arguments."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# files."scripts/load.sh" = 'echo "$# $1 {{ ds }}"'
# expect.xcom.work.return_value = "1 20260304 {{ ds }}"
# ///

from pathlib import Path

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="work", bash_command=f"bash {Path(__file__).parent}/scripts/load.sh {{{{ ds_nodash }}}}")
