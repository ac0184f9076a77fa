"""Airflow 2's datasets start a DAG that waits for any of them, and a skipped task updates none."""

# /// conformance
# row = "assets"
# airflow = [2]
# assets = true
# expect.state.skip = "skipped"
# expect.note.read = [{"s3://lake/a" = ["write"]}]
# ///

from datetime import datetime

from airflow import DAG
from airflow.datasets import Dataset
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.sensors.python import PythonSensor
from probe import note, notes

a, b = Dataset("s3://lake/a"), Dataset("s3://lake/b")
with DAG("case", schedule=None):
    BashOperator(task_id="skip", bash_command="exit 99", outlets=[b])
    write = BashOperator(task_id="write", bash_command="true", outlets=[a])
    write >> PythonSensor(task_id="wait", python_callable=lambda: bool(notes("read")), poke_interval=0.5, timeout=20)
with DAG("consumer", schedule=a | b, start_date=datetime(2026, 1, 1)):

    @task
    def read(triggering_dataset_events=None):
        note(
            "read", {uri: [each.source_task_id for each in events] for uri, events in triggering_dataset_events.items()}
        )

    read()
