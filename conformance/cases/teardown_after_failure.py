"""A teardown runs after failed work, with its setup's result, and the run fails."""

# /// conformance
# row = "setup-teardown"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.xcom.drop.return_value = "dropped c1"
# expect.run."case#1" = "failed"
# ///

from airflow import DAG
from airflow.decorators import setup, teardown
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):

    @setup
    def create():
        return "c1"

    @teardown
    def drop(name):
        return f"dropped {name}"

    with drop(create()):
        BashOperator(task_id="work", bash_command="false")
