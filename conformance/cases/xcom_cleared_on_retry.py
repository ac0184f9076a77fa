"""A new try does not see what the last one pushed, and a failed task keeps its XComs."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.state.work = "failed"
# expect.tries.work = 2
# expect.xcom.work.mark = 2
# ///

from datetime import timedelta

from airflow import DAG
from airflow.decorators import task
from probe import note

with DAG("case", schedule=None):

    @task(retries=1, retry_delay=timedelta(0))
    def work(ti=None):
        note("seen", ti.xcom_pull(task_ids="work", key="mark"))
        ti.xcom_push(key="mark", value=ti.try_number)
        raise ValueError("again")

    work()
