"""A monthly close, with the team's own macros and a helper that finds the DAG by itself."""

from datetime import datetime

from airflow import DAG
from airflow.models.dag import DagContext
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sensors.external_task import ExternalTaskMarker
from airflow.utils.task_group import TaskGroup


def month_start(day):
    return day[:8] + "01"


def describe(period, note, ti, dag):
    key = ti.key
    return [
        period,
        note,
        f"{key.dag_id} {key.task_id} {key.try_number}",
        list(dag.task_group.children["models"].children),
    ]


def after_models(task):
    DagContext.get_current_dag().task_group.get_child_by_label("models") >> task


with DAG(
    "monthly",
    start_date=datetime(2025, 1, 1),
    schedule_interval="@daily",
    catchup=False,
    params={"region": "eu", "note": "it's"},
    default_args={"max_active_tis_per_dag": 1},
    user_defined_macros={"month_start": month_start, "either": lambda: "1 OR 2", "least": 1},
    user_defined_filters={"shout": str.upper},
):
    with TaskGroup("models"):
        BashOperator(
            task_id="build",
            bash_command='echo {{ month_start(ds) }} {{ params.region | shout }} "$NOTE"',
            env={"NOTE": "{{ params.note }}"},
        )
        SQLExecuteQueryOperator(
            task_id="count",
            conn_id="dwh",
            sql="SELECT '{{ month_start(ds) }}', ({{ either() | safe }}) + {{ least }}",
        )
    after_models(
        PythonOperator(
            task_id="describe",
            python_callable=describe,
            op_args=["from {{ month_start(ds) }}", "{{ params.note | shout }}"],
        )
    )
    after_models(ExternalTaskMarker(task_id="marker", external_dag_id="published", external_task_id="done"))
    after_models(TriggerDagRunOperator(task_id="publish", trigger_dag_id="published", trigger_run_id="for_{{ ds }}"))
    BashOperator(task_id="hostile", bash_command="echo '{{ params.note | shout }}'")
    SQLExecuteQueryOperator(task_id="hostile_sql", conn_id="dwh", sql="SELECT {{ either() }}")

with DAG("published", schedule_interval=None):
    EmptyOperator(task_id="done")
