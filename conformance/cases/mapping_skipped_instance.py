"""A skipped instance leaves no gap among the results."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.state."each[0]" = "skipped"
# expect.xcom.total.return_value = [1, [5], 5]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowSkipException

with DAG("case", schedule=None):

    @task
    def each(n):
        if not n:
            raise AirflowSkipException
        return n

    @task(trigger_rule="none_failed")
    def total(values):
        return [len(values), list(values), values[0]]

    total(each.expand(n=[0, 5]))
