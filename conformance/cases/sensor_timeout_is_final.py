"""A sensor that times out is not tried again, and with soft_fail it is skipped."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.state = {hard = "failed", soft = "skipped"}
# ///

from datetime import timedelta

from airflow import DAG
from airflow.sensors.python import PythonSensor

with DAG(
    "case",
    schedule=None,
    default_args={"retries": 2, "retry_delay": timedelta(0), "poke_interval": 0.2, "timeout": 0.5},
):
    PythonSensor(task_id="hard", python_callable=lambda: False)
    PythonSensor(task_id="soft", python_callable=lambda: False, soft_fail=True)
