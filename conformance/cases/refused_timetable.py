"""A timetable of listed events."""

# /// conformance
# row = "refused-timetables"
# airflow = [2]
# look = "schedule"
# refused = "cron line"
# ///

from datetime import datetime

import pendulum
from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.timetables.events import EventsTimetable

with DAG("case", schedule=EventsTimetable([pendulum.datetime(2026, 2, 1)]), start_date=datetime(2026, 1, 1)):
    EmptyOperator(task_id="work")
