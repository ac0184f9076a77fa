"""run_if and skip_if decide from the context."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.state = {never = "skipped", skipped = "skipped"}
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task.run_if(lambda context: context["ds"] == "2000-01-01")
    @task
    def never():
        return 1

    @task.skip_if(lambda context: context["ti"].task_id == "skipped")
    @task.bash
    def skipped():
        return "echo 1"

    never(), skipped()
