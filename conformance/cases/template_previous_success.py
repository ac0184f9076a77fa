"""The second run sees the interval of the first, and the first sees none."""

# /// conformance
# row = "templates"
# airflow = [2]
# runs = [{date = "2026-03-03T06:30:00+00:00"}, {}]
# expect.rendered.show.prev_data_interval_start_success = "None"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(
        task_id="show",
        fields=templates(
            "prev_data_interval_start_success", "prev_data_interval_end_success", "prev_execution_date_success"
        ),
    )
