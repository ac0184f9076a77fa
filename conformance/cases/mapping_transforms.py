"""zip, map and concat of results."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom."zipped[1]".return_value = [2, 0]
# ///

from airflow import DAG
from airflow.decorators import task
from probe import shown

with DAG("case", schedule=None):

    @task
    def give(values):
        return values

    @task
    def take(value):
        return shown(value)

    long, short = give([1, 2]), give([9])
    take.override(task_id="zipped").expand(value=long.zip(short, fillvalue=0))
    take.override(task_id="joined").expand(value=short.concat(short.map(lambda n: -n)))
