"""Airflow 2's names for dates, in a manual run of a daily DAG."""

# /// conformance
# row = "old-names"
# airflow = [2]
# expect.rendered.show.yesterday_ds = "2026-03-03"
# ///

from datetime import datetime

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule="0 4 * * *", start_date=datetime(2026, 1, 1), catchup=False):
    Render(
        task_id="show",
        fields=templates(
            "execution_date",
            "next_ds",
            "prev_ds",
            "yesterday_ds",
            "tomorrow_ds_nodash",
            "next_execution_date",
            "prev_execution_date",
            "data_interval_start",
            "data_interval_end",
        ),
    )
