"""What a template reads from `dag`."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show."dag.dag_id" = "case"
# ///

from datetime import datetime

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None, description="Loads", start_date=datetime(2026, 1, 1), default_args={"owner": "data"}):
    Render(
        task_id="show",
        fields=templates(
            "dag.dag_id",
            "dag.description",
            "dag.owner",
            "dag.start_date",
            "dag.default_args.owner",
            "dag.task_ids",
            "dag.timezone.name",
            "dag.catchup",
            "dag.max_active_runs",
            "dag.max_active_tasks",
        ),
    )
