"""The interval of a manual run of a DAG with a timedelta."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# expect.rendered.show.data_interval_end = "2026-03-04 06:30:00+00:00"
# ///

from datetime import datetime, timedelta

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=timedelta(hours=6), start_date=datetime(2026, 1, 1), catchup=False):
    Render(task_id="show", fields=templates("data_interval_start", "data_interval_end", "logical_date"))
