"""A BashSensor goes on only after its retry_exit_code."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.state.broken = "failed"
# ///

from airflow import DAG
from airflow.sensors.bash import BashSensor

with DAG("case", schedule=None, default_args={"poke_interval": 1, "timeout": 20}):
    BashSensor(task_id="ready", bash_command="test {{ ds }} = 2026-03-04")
    BashSensor(task_id="broken", bash_command="exit 2", retry_exit_code=1)
