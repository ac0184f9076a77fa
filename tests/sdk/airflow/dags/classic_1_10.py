"""Airflow 1.10: default_args, dag=, provide_context, a branch and a custom operator."""

from datetime import timedelta

import airflow
from airflow import DAG
from airflow.exceptions import AirflowException
from airflow.models import BaseOperator
from airflow.operators.bash_operator import BashOperator
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.python_operator import BranchPythonOperator, PythonOperator
from airflow.utils.decorators import apply_defaults
from airflow.utils.trigger_rule import TriggerRule

default_args = {
    "owner": "data",
    "depends_on_past": False,
    "start_date": airflow.utils.dates.days_ago(2),
    "email": ["alerts@example.com"],
    "email_on_failure": False,
    "email_on_retry": False,
    "retries": 1,
    "retry_delay": timedelta(milliseconds=10),
    "provide_context": True,
    "env": None,
    "bucket": "lake",
}
dag = DAG("classic_1_10", default_args=default_args, schedule_interval="@daily", concurrency=4)


class UploadOperator(BaseOperator):
    template_fields = ("key", "options")
    ui_color = "#ffeeaa"

    @apply_defaults
    def __init__(self, key, bucket, options=None, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.key = key
        self.bucket = bucket
        self.options = options
        self.env = "prod"

    def execute(self, context):
        self.log.info("uploading %s", self.key)
        return [f"{self.env}/{self.bucket}/{self.key}", self.options]


def flaky(**kwargs):
    if kwargs["ti"].try_number == 1:
        raise AirflowException("not yet")
    kwargs["ti"].xcom_push(key="day", value=kwargs["execution_date"].strftime("%d"))
    return kwargs["templates_dict"]["query"]


def choose(**kwargs):
    return "full" if kwargs["dag_run"].conf.get("mode") == "full" else "incremental"


start = DummyOperator(task_id="start", dag=dag)
extract = PythonOperator(
    task_id="extract", python_callable=flaky, templates_dict={"query": "day = {{ ds_nodash }}"}, dag=dag
)
extract.doc_md = "Reads the day."
branch = BranchPythonOperator(task_id="branch", python_callable=choose, dag=dag)
full = BashOperator(
    task_id="full",
    bash_command="""
    false
    {% for i in range(2) %}
        echo "{{ params.label }} {{ i }} {{ macros.ds_add(ds, 7) }} {{ ti.xcom_pull(task_ids='extract', key='day') }}"
    {% endfor %}
    """,
    params={"label": "pass"},
    xcom_push=True,
    dag=dag,
)
incremental = BashOperator(task_id="incremental", bash_command="exit 1", dag=dag)
upload = UploadOperator(
    task_id="upload",
    key="{{ ds }}.csv",
    options={"try": "{{ ti.try_number }}", "parts": (1, 2)},
    trigger_rule=TriggerRule.NONE_FAILED_OR_SKIPPED,
    dag=dag,
)

extract.set_upstream(start)
extract >> branch >> [full, incremental] >> upload
