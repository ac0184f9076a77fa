"""A retry policy ends the tries at an error that it names."""

# /// conformance
# row = "python"
# airflow = [3]
# expect.state.work = "failed"
# expect.note.try = [1, 2]
# ///

from datetime import timedelta

from airflow.sdk import DAG, ExceptionRetryPolicy, RetryAction, RetryRule, task
from probe import note

policy = ExceptionRetryPolicy(rules=[RetryRule(exception=PermissionError, action=RetryAction.FAIL)])
with DAG("case"):

    @task(retries=3, retry_delay=timedelta(0), retry_policy=policy)
    def work(ti=None):
        note("try", ti.try_number)
        raise ConnectionError if ti.try_number == 1 else PermissionError

    work()
