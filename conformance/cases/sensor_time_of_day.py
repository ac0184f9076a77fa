"""A TimeSensor for midnight has nothing to wait for."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.state.wait = "success"
# ///

from datetime import datetime

import pendulum
from airflow import DAG
from airflow.sensors.time_sensor import TimeSensor

with DAG("case", schedule=None, start_date=datetime(2026, 1, 1)):
    TimeSensor(task_id="wait", target_time=pendulum.time(0))
