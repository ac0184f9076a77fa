"""`env` replaces the environment, unless append_env is set."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# env.STAGE = "prod"
# expect.xcom = {only.return_value = "2026-03-04,,only", added.return_value = "2026-03-04,prod,added"}
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

COMMAND = 'echo "$DAY,$STAGE,$AIRFLOW_CTX_TASK_ID"'
with DAG("case", schedule=None):
    BashOperator(task_id="only", bash_command=COMMAND, env={"DAY": "{{ ds }}"})
    BashOperator(task_id="added", bash_command=COMMAND, env={"DAY": "{{ ds }}"}, append_env=True)
    BashOperator(task_id="inherited", bash_command=COMMAND)
