"""expand_kwargs of a classic operator, over a result whose templates stay text."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom."each[0]".return_value = "a {{ ds }}"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):

    @task
    def plans():
        return [{"bash_command": 'echo "a $V"', "env": {"V": "{{ ds }}"}}, {"bash_command": "echo b"}]

    BashOperator.partial(task_id="each").expand_kwargs(plans())
