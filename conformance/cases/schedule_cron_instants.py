"""In Airflow 3 a cron line gives instants."""

# /// conformance
# row = "defaults-window"
# airflow = [3]
# look = "schedule"
# expect.schedule.due = ["2026-01-01 06:00", "2026-01-02 06:00"]
# ///

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

with DAG("case", schedule="0 6 * * *", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 1, 3), catchup=True):
    EmptyOperator(task_id="work")
