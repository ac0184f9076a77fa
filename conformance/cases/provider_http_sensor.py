"""HttpSensor waits through 404s, and a task uses the hook."""

# /// conformance
# row = "providers"
# airflow = [2, 3]
# providers = true
# connections.api = "http://$http"
# expect.xcom.call.return_value = "/items?page=2"
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.sensors.http import HttpSensor

with DAG("case", schedule=None):

    @task
    def call():
        return HttpHook("GET", http_conn_id="api").run("items", data={"page": 2}).json()["path"]

    HttpSensor(task_id="wait", http_conn_id="api", endpoint="slow", poke_interval=0.1) >> call()
