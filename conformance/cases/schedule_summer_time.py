"""A cron line keeps its local hour when the clocks change."""

# /// conformance
# row = "schedules"
# airflow = [2, 3]
# look = "schedule"
# expect.schedule.date = ["2026-03-27 08:00", "2026-03-28 08:00", "2026-03-29 07:00", "2026-03-30 07:00"]
# ///

import pendulum
from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG(
    "case",
    schedule="0 9 * * *",
    start_date=pendulum.datetime(2026, 3, 27, tz="Europe/Paris"),
    end_date=pendulum.datetime(2026, 3, 31),
    catchup=True,
):
    EmptyOperator(task_id="work")
