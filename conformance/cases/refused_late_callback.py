"""A task without Python has an on_execute_callback."""

# /// conformance
# row = "refused-callbacks"
# airflow = [2]
# refused = "on_execute_callback"
# ///

from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.time_delta import TimeDeltaSensor
from probe import note

with DAG("case", schedule=None, start_date=datetime(2026, 1, 1)):
    TimeDeltaSensor(task_id="wait", delta=timedelta(0), on_execute_callback=lambda context: note("began"))
