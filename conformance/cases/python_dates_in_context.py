"""The context's times are pendulum's."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.read.return_value.month = "2026-03-01"
# ///

from airflow import DAG
from airflow.decorators import task
from probe import outcomes

with DAG("case", schedule=None):

    @task
    def read(**context):
        day, run = context["logical_date"], context["dag_run"]
        return outcomes(
            month=lambda: day.start_of("month").to_date_string(),
            zone=lambda: day.tzname(),
            text=lambda: f"{day} {day:%H}",
            end=lambda: context["data_interval_end"].isoformat(),
            started=lambda: run.start_date > day,
            macro=lambda: context["macros"].ds_add(context["ds"], 1),
        )

    read()
