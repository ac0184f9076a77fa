"""include_prior_dates finds the value of an earlier run."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# runs = [{date = "2026-03-03T06:30:00+00:00"}, {}]
# expect.xcom."case#2/work".return_value = "2026-03-03"
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None):

    @task
    def work(ds=None, ti=None):
        before = ti.xcom_pull(task_ids="work", key="mark", include_prior_dates=True)
        ti.xcom_push(key="mark", value=ds)
        return before

    work()
