"""What a template reads from `ti` and `dag_run`."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# runs = [{conf = {region = "eu"}}]
# expect.rendered.show."dag_run.conf.region" = "eu"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(
        task_id="show",
        retries=1,
        retry_delay=0,
        fields=templates(
            "dag_run.conf.region",
            "dag_run.conf.get('size', 5)",
            "dag_run.logical_date",
            "dag_run.run_type == 'manual'",
            "dag_run.dag_id",
            "ti.try_number",
            "ti.max_tries",
            "ti.map_index",
            "ti.task_id",
            "task_instance_key_str",
            "run_id == dag_run.run_id",
        ),
    )
