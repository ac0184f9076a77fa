"""The id of a run that was triggered by hand."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show.run_id = "manual__2026-03-04T06:30:00+00:00"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(task_id="show", fields=templates("run_id"))
