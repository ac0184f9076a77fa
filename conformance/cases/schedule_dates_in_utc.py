"""ds and ts are in UTC, whatever the DAG's zone."""

# /// conformance
# row = "defaults-zone"
# airflow = [2, 3]
# runs = [{date = "2026-03-04T20:00:00+00:00"}]
# expect.rendered.show.ds = "2026-03-04"
# ///

import pendulum
from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None, start_date=pendulum.datetime(2026, 1, 1, tz="Asia/Tokyo")):
    Render(
        task_id="show",
        fields=templates(
            "ds", "ts", "logical_date.hour", "dag.timezone.name", "dag.timezone.convert(logical_date) | ds"
        ),
    )
