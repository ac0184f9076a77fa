"""A PokeReturnValue gives the sensor's result, and a plain true value gives none."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# expect.xcom.found.return_value = {file = "a.csv"}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.sensors.base import PokeReturnValue

with DAG("case", schedule=None):

    @task.sensor(poke_interval=0.1)
    def found():
        return PokeReturnValue(is_done=True, xcom_value={"file": "a.csv"})

    @task.sensor(poke_interval=0.1)
    def truthy():
        return "a.csv"

    found(), truthy()
