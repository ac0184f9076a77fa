"""The logical date in each of its spellings."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.dates.ds = "2026-03-04"
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None):
    names = ["ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz", "logical_date"]
    Render(task_id="dates", fields={name: "{{ " + name + " }}" for name in names})
