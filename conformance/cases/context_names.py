"""The names that files commonly take from the context are all there."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.read.return_value = []
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.python import get_current_context

NAMES = """conn dag dag_run data_interval_start ds inlets inlet_events logical_date macros map_index_template
outlets outlet_events params run_id task task_instance_key_str ti ts var"""
with DAG("case", schedule=None):

    @task
    def read():
        return [name for name in NAMES.split() if name not in get_current_context()]

    read()
