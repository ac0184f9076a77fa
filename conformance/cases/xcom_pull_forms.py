"""xcom_pull with lists, gaps, defaults and tasks that do not exist."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.xcom.read.return_value.one = 5
# ///

from airflow import DAG
from airflow.decorators import task
from probe import outcomes

with DAG("case", schedule=None):

    @task
    def a(ti=None):
        ti.xcom_push(key="rows", value=2)
        return 5

    @task
    def b():
        pass

    @task
    def read(ti=None):
        pull = ti.xcom_pull
        return outcomes(
            one=lambda: pull("a"),
            gap=lambda: list(pull(["b", "a"])),
            single=lambda: list(pull(["a"])),
            default=lambda: pull("b", default=0),
            unknown=lambda: pull("nobody"),
            by_key=lambda: pull(key="rows"),
            no_task=lambda: pull(),
            no_key=lambda: pull("a", key="absent"),
            defaults=lambda: list(pull(["a", "b"], default=0)),
            none=lambda: list(pull([])),
        )

    [a(), b()] >> read()
