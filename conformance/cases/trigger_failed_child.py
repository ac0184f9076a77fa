"""A trigger that waits fails with the run that it started, which has the given id and date."""

# /// conformance
# row = "other-dags"
# airflow = [2, 3]
# expect.state = {start = "failed", "child#1/work" = "failed"}
# expect.note.child = [["load_20260304", "2026-03-03"]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from probe import note

with DAG("case", schedule=None):
    TriggerDagRunOperator(
        task_id="start",
        trigger_dag_id="child",
        trigger_run_id="load_{{ ds_nodash }}",
        logical_date="{{ macros.ds_add(ds, -1) }}",
        wait_for_completion=True,
        poke_interval=1,
    )
with DAG("child", schedule=None):

    @task
    def work(run_id=None, ds=None):
        note("child", [run_id, ds])
        raise ValueError("bad row")

    work()
