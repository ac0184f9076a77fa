"""A mapped task may set a name for map_index_template, and knows how many instances there are."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.xcom."each[1]".return_value = [1, "b"]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.python import get_current_context

with DAG("case", schedule=None):

    @task(map_index_template="{{ name }}")
    def each(name):
        context = get_current_context()
        context["name"] = name
        return [context["ti"].map_index, name]

    each.expand(name=["a", "b"])
