"""Nothing runs after a setup that fails."""

# /// conformance
# row = "setup-teardown"
# airflow = [2, 3]
# expect.state = {up = "failed", work = "upstream_failed", down = "upstream_failed"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):
    up = BashOperator(task_id="up", bash_command="false")
    up >> EmptyOperator(task_id="work") >> BashOperator(task_id="down", bash_command="true").as_teardown(setups=up)
