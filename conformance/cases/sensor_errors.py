"""What an error in a poke does, under soft_fail, silent_fail and never_fail."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.state = {soft = "failed", never = "skipped", soft_final = "skipped"}
# ///

from airflow import DAG
from airflow.exceptions import AirflowFailException
from airflow.sensors.python import PythonSensor
from probe import note, notes


def flaky(ti):
    note(ti.task_id)
    if len(notes(ti.task_id)) == 1:
        raise ValueError("not reachable")
    return True


def give_up():
    raise AirflowFailException("gone")


with DAG("case", schedule=None, default_args={"poke_interval": 0.1}):
    PythonSensor(task_id="soft", python_callable=flaky, soft_fail=True)
    PythonSensor(task_id="silent", python_callable=flaky, silent_fail=True)
    PythonSensor(task_id="never", python_callable=flaky, never_fail=True)
    PythonSensor(task_id="soft_final", python_callable=give_up, soft_fail=True)
