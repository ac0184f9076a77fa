"""A retry finds what the last try has put in the task's state store."""

# /// conformance
# row = "python"
# airflow = [3]
# expect.xcom.work.return_value = "j1"
# ///

from datetime import timedelta

from airflow.sdk import DAG, task

with DAG("case"):

    @task(retries=1, retry_delay=timedelta(0))
    def work(task_state_store=None):
        if job := task_state_store.get("job"):
            return job
        task_state_store.set("job", "j1")
        raise ConnectionError

    work()
