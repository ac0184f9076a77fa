"""var.value and var.json in templates."""

# /// conformance
# row = "variables"
# airflow = [2, 3]
# variables = {region = "eu", sizes = '{"a": [1]}'}
# expect.rendered.show."var.value.region" = "eu"
# expect.state.missing = "failed"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(
        task_id="show",
        fields=templates(
            "var.value.region",
            "var.json.sizes.a[0]",
            "var.value.get('absent', 'none')",
            "var.json.get('absent', [1])",
            "var.value.sizes",
        ),
    )
    Render(task_id="missing", fields="{{ var.value.absent }}")
