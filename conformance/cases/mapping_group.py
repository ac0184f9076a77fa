"""In a mapped group each instance follows its own upstream one."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.state = {"each.check[1]" = "failed", "each.save[1]" = "upstream_failed"}
# expect.xcom.total.return_value = [20]
# ///

from airflow import DAG
from airflow.decorators import task, task_group

with DAG("case", schedule=None):

    @task
    def check(n):
        assert n
        return n

    @task
    def save(n):
        return n * 10

    @task_group
    def each(n):
        return save(check(n))

    @task(trigger_rule="all_done")
    def total(values):
        return list(values)

    total(each.expand(n=[2, 0]))
