"""A DAG that waits for an asset is started by an update through an alias."""

# /// conformance
# row = "assets"
# airflow = [3]
# assets = true
# expect.note.read = ["asset_triggered"]
# ///

from airflow.providers.standard.operators.python import PythonOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG, Asset, AssetAlias, task
from probe import note, notes

with DAG("case"):

    @task(outlets=[AssetAlias("tables")])
    def write(outlet_events=None):
        outlet_events[AssetAlias("tables")].add(Asset("orders"))

    write() >> PythonSensor(task_id="wait", python_callable=lambda: bool(notes("read")), poke_interval=0.5, timeout=20)
with DAG("consumer", schedule=[Asset("orders")]):
    PythonOperator(task_id="read", python_callable=lambda run_id: note("read", run_id.split("__")[0]))
