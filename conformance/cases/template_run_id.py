"""The id of a run begins with its type, and ends with a time."""

# /// conformance
# row = "defaults-run-id"
# airflow = [2, 3]
# expect.rendered.show."run_id.split('__')[0]" = "manual"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(task_id="show", fields=templates("run_id.split('__')[0]", "run_id[-6:]", "run_id == ti.run_id"))
