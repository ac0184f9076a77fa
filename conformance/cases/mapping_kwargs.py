"""expand_kwargs of a classic operator, over a result. Airflow renders the templates in that."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom."each[0]".return_value = "a 2026-03-04"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):

    @task
    def plans():
        return [{"bash_command": 'echo "a $V"', "env": {"V": "{{ ds }}"}}, {"bash_command": "echo b"}]

    BashOperator.partial(task_id="each").expand_kwargs(plans())
