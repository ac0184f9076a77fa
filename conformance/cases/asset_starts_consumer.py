"""An update starts the DAG that waits for the asset, which reads its details."""

# /// conformance
# row = "asset-updates"
# airflow = [3]
# assets = true
# expect.note.read = [[{rows = 12}, "case", "write"]]
# ///

from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG, Asset, task
from probe import note, notes

orders = Asset("orders")

with DAG("case"):

    @task(outlets=[orders])
    def write(outlet_events=None):
        outlet_events[orders].extra = {"rows": 12}

    write() >> PythonSensor(task_id="wait", python_callable=lambda: bool(notes("read")), poke_interval=1, timeout=120)

with DAG("consumer", schedule=[orders]):

    @task
    def read(triggering_asset_events=None):
        (event,) = triggering_asset_events[orders]
        note("read", [event.extra, event.source_dag_id, event.source_task_id])

    read()
