"""Airflow 3 does not catch up unless told to."""

# /// conformance
# row = "defaults-catchup"
# airflow = [3]
# expect.rendered.show = "False"
# ///

from datetime import datetime

from airflow.sdk import DAG
from probe import Render

with DAG("case", schedule="@monthly", start_date=datetime(2026, 1, 1)):
    Render(task_id="show", fields="{{ dag.catchup }}")
