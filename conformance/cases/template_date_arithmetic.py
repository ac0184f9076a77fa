"""The logical date has pendulum's methods."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show."logical_date.subtract(months=1) | ds" = "2026-02-04"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(
        task_id="show",
        fields=templates(
            "logical_date.subtract(months=1) | ds",
            "logical_date.start_of('week')",
            "logical_date.end_of('month')",
            "logical_date.in_timezone('Asia/Tokyo')",
            "logical_date.format('YYYY/MM/DD HH')",
            "logical_date.int_timestamp",
            "logical_date.to_date_string()",
            "logical_date.strftime('%j %a')",
            "logical_date.isoformat()",
            "logical_date.date()",
            "logical_date.day_of_week",
            "logical_date.to_iso8601_string()",
            "logical_date - macros.timedelta(days=1)",
        ),
    )
