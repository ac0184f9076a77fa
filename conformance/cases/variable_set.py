"""What a task sets, the next task and its templates read."""

# /// conformance
# row = "variables"
# airflow = [2, 3]
# expect.xcom.read.return_value = ["5", {a = 1}, "gone", "5"]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable

with DAG("case", schedule=None):

    @task
    def write():
        Variable.set("mark", "5")
        Variable.set("sizes", {"a": 1}, serialize_json=True)
        Variable.set("brief", "x")
        Variable.delete("brief")

    @task
    def read(rendered):
        return [
            Variable.get("mark"),
            Variable.get("sizes", deserialize_json=True),
            Variable.get("brief", "gone"),
            rendered,
        ]

    write() >> read("{{ var.value.mark }}")
