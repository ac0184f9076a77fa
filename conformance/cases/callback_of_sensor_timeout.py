"""A sensor that gives up calls its failure callback with a sensor's timeout."""

# /// conformance
# row = "callbacks"
# airflow = [2, 3]
# expect.state = {poke = "failed", reschedule = "failed"}
# expect.note = {poke = [true], reschedule = [true]}
# ///

from airflow import DAG
from airflow.exceptions import AirflowSensorTimeout
from airflow.sensors.python import PythonSensor
from probe import note


def alert(context):
    note(context["ti"].task_id, isinstance(context["exception"], AirflowSensorTimeout))


with DAG("case", schedule=None, default_args={"poke_interval": 1, "timeout": 1, "on_failure_callback": alert}):
    for mode in ("poke", "reschedule"):
        PythonSensor(task_id=mode, mode=mode, python_callable=lambda: False)
