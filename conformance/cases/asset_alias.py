"""An update that is made through an alias is read through it."""

# /// conformance
# row = "asset-updates"
# airflow = [3]
# expect.xcom.read.return_value = [["orders", {rows = 4}]]
# ///

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, AssetAlias, task

tables = AssetAlias("tables")
with DAG("case"):
    EmptyOperator(task_id="declare", inlets=[Asset("orders")])

    @task(outlets=[tables])
    def write(outlet_events=None):
        outlet_events[tables].add(Asset("orders"), extra={"rows": 4})

    @task(inlets=[tables])
    def read(inlet_events=None):
        return [[event.asset.name, event.extra] for event in inlet_events[tables]]

    write() >> read()
