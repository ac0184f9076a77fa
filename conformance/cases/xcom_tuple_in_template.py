"""A template writes a result as the reader would get it."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.rendered.show.keys = "{'1': 2}"
# ///

from datetime import date

from airflow import DAG
from airflow.decorators import task
from probe import Render

with DAG("case", schedule=None):

    @task
    def make():
        return {"pair": (1, 2), "keys": {1: 2}, "day": date(2026, 1, 2)}

    make() >> Render(
        task_id="show", fields={name: f"{{{{ ti.xcom_pull('make')['{name}'] }}}}" for name in ("pair", "keys", "day")}
    )
