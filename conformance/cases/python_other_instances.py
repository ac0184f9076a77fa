"""A task reads the states of the others in its run."""

# /// conformance
# row = "python"
# airflow = [2]
# expect.state.bad = "failed"
# expect.xcom.read.return_value.failed = ["bad"]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.utils.state import State
from probe import attributes, outcomes

with DAG("case", schedule=None):

    @task(trigger_rule="all_done")
    def read(dag_run=None, ti=None):
        return outcomes(
            failed=lambda: [each.task_id for each in dag_run.get_task_instances(state=State.FAILED)],
            one=lambda: attributes(dag_run.get_task_instance("bad"), "state try_number operator"),
            upstream=lambda: ti.task.upstream_task_ids,
        )

    BashOperator(task_id="bad", bash_command="false") >> read()
