"""A task's hooks and callbacks are called in order, over a retry."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.tries.work = 2
# expect.note.call = ["pre", "execute", "run", "retry", "pre", "execute", "run", "post", "success"]
# ///

from datetime import timedelta

from airflow import DAG
from airflow.operators.python import PythonOperator
from probe import note


def called(name):
    return lambda *_: note("call", name)


def work(ti):
    note("call", "run")
    assert ti.try_number > 1


with DAG("case", schedule=None):
    PythonOperator(
        task_id="work",
        python_callable=work,
        retries=1,
        retry_delay=timedelta(0),
        pre_execute=called("pre"),
        post_execute=called("post"),
        **{f"on_{name}_callback": called(name) for name in ("execute", "retry", "success", "failure")},
    )
