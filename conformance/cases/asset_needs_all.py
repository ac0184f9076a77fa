"""A DAG that waits for two assets gets the updates of both in one run."""

# /// conformance
# row = "assets"
# airflow = [3]
# assets = true
# expect.note.read = [["a", "b"]]
# ///

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG, Asset, task
from probe import note, notes

a, b = Asset("a"), Asset("b")
with DAG("case"):
    wait = PythonSensor(task_id="wait", python_callable=lambda: bool(notes("read")), poke_interval=0.5, timeout=20)
    [BashOperator(task_id=each.name, bash_command="true", outlets=[each]) for each in (a, b)] >> wait
with DAG("consumer", schedule=a & b):

    @task
    def read(triggering_asset_events=None):
        note("read", sorted(each.name for each in triggering_asset_events))

    read()
