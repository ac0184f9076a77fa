"""What Python code reads from the context's objects."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.read.return_value.ti.try_number = 1
# ///

from airflow import DAG
from airflow.decorators import task
from probe import attributes

with DAG("case", schedule=None, tags=["a"]):

    @task
    def read(**context):
        return {
            "ti": attributes(context["ti"], "dag_id task_id try_number max_tries map_index state"),
            "task": attributes(
                context["task"],
                "owner retries retry_delay pool queue trigger_rule email_on_failure do_xcom_push start_date",
            ),
            "dag": attributes(context["dag"], "dag_id catchup max_active_runs max_active_tasks description"),
            "run": attributes(context["dag_run"], "conf run_type logical_date state"),
        }

    read()
