"""An undefined name fails the task, unless it has a default."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.state.broken = "failed"
# expect.rendered.lenient = ["none", "no"]
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None):
    Render(task_id="broken", fields="{{ dag_run.conf['absent'] }}")
    Render(
        task_id="lenient",
        fields=["{{ params.absent | default('none') }}", "{{ 'yes' if dag_run.conf.absent is defined else 'no' }}"],
    )
