"""JSON from a template stays one argument within single quotes."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = '[{"a": [1, "b c"]}]'
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"plan": {"a": [1, "b c"]}}):
    BashOperator(task_id="work", bash_command="printf '[%s]' '{{ params.plan | tojson }}'")
