"""xcom_pull of a mapped task, with and without map_indexes."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.xcom.read.return_value.second = 20
# ///

from functools import partial

from airflow import DAG
from airflow.decorators import task
from probe import outcomes

with DAG("case", schedule=None):

    @task
    def each(n):
        return n * 10 or None

    @task
    def read(ti=None):
        pull = partial(ti.xcom_pull, task_ids="each")
        return outcomes(
            whole=lambda: list(pull()),
            second=lambda: pull(map_indexes=1),
            some=lambda: list(pull(map_indexes=[0, 2])),
            beyond=lambda: pull(map_indexes=9, default="none"),
        )

    each.expand(n=[1, 2, 0]) >> read()
