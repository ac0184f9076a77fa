"""A schedule may name an asset by its URI."""

# /// conformance
# row = "assets"
# airflow = [3]
# assets = true
# expect.note.read = [["orders", "s3://lake/orders"]]
# ///

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG, Asset, task
from probe import note, notes

with DAG("case"):
    write = BashOperator(task_id="write", bash_command="true", outlets=[Asset(name="orders", uri="s3://lake/orders")])
    write >> PythonSensor(task_id="wait", python_callable=lambda: bool(notes("read")), poke_interval=0.5, timeout=20)
with DAG("consumer", schedule=[Asset.ref(uri="s3://lake/orders")]):

    @task
    def read(triggering_asset_events=None):
        for updated in triggering_asset_events:
            note("read", [updated.name, updated.uri])

    read()
