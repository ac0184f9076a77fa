"""A trigger waits for the run that it starts, which gets its rendered conf."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# expect.xcom."child#1/work".return_value = {day = "2026-03-04", rows = 3}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.trigger_dagrun import TriggerDagRunOperator

with DAG("case", schedule=None):
    TriggerDagRunOperator(
        task_id="start",
        trigger_dag_id="child",
        conf={"day": "{{ ds }}", "rows": 3},
        wait_for_completion=True,
        poke_interval=1,
    )

with DAG("child", schedule=None):

    @task
    def work(dag_run=None):
        return dict(dag_run.conf)

    work()
