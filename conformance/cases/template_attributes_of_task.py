"""What a template reads from `task`, also where the file left it to its default."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show."task.owner" = "airflow"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(
        task_id="show",
        fields=templates(
            "task.task_id",
            "task.owner",
            "task.retries",
            "task.retry_delay",
            "task.pool",
            "task.queue",
            "task.task_type",
            "task.priority_weight",
            "task.email",
            "task.execution_timeout",
            "task.depends_on_past",
            "task.downstream_task_ids | list",
            "task.trigger_rule == 'all_success'",
        ),
    )
