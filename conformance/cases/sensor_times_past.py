"""Sensors for times that have passed succeed at once."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.state.future = "skipped"
# ///

from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.date_time import DateTimeSensor
from airflow.sensors.time_delta import TimeDeltaSensor
from airflow.sensors.weekday import DayOfWeekSensor

with DAG("case", schedule=None, start_date=datetime(2026, 1, 1)):
    DateTimeSensor(task_id="moment", target_time="{{ logical_date + macros.timedelta(hours=1) }}")
    TimeDeltaSensor(task_id="delta", delta=timedelta(hours=2))
    DayOfWeekSensor(task_id="day", week_day="Wednesday", use_task_logical_date=True)
    DateTimeSensor(
        task_id="future", target_time="2999-01-01T00:00:00+00:00", timeout=1, poke_interval=1, soft_fail=True
    )
