"""An ExternalTaskMarker does nothing in a run."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# expect.state.mark = "success"
# ///

from airflow import DAG
from airflow.sensors.external_task import ExternalTaskMarker

with DAG("case", schedule=None):
    ExternalTaskMarker(task_id="mark", external_dag_id="report", external_task_id="wait")
