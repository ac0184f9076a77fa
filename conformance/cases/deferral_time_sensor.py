"""A deferrable sensor for a time that has passed succeeds."""

# /// conformance
# row = "deferral"
# airflow = [2, 3]
# expect.state.wait = "success"
# ///

from airflow import DAG
from airflow.sensors.date_time import DateTimeSensorAsync

with DAG("case", schedule=None):
    DateTimeSensorAsync(task_id="wait", target_time="{{ ts }}")
