"""@task.bash gets the context and another task's result, and may skip."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.state.leave = "skipped"
# expect.xcom.count.return_value = "3"
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def names():
        return ["a", "b"]

    @task.bash
    def count(given, ds=None):
        return f"set -- {' '.join(given)} {ds}; echo $#"

    @task.bash
    def leave():
        return "exit 99"

    count(names()), leave()
