"""Airflow files whose tasks reach beyond their own run, under `dagwright run`."""

import json
import os
import subprocess
import sys
import textwrap

from tests.runtime.runs import Result


def run(folder, text, dag):
    (file := folder / "flow.py").write_text(textwrap.dedent(text))
    command = [sys.executable, "-m", "dagwright", "run", file, "--dag", dag, "-o", "json"]
    env = os.environ | {"DAGWRIGHT_HOME": str(folder / "home")}
    ended = subprocess.run(command, capture_output=True, text=True, env=env, cwd=folder)
    assert ended.stdout, ended.stderr
    return Result(json.loads(ended.stdout)["tasks"], ended.stderr, ended.stdout)


def test_outlets_that_are_added_at_run_time_are_among_a_later_tasks_inlet_events(tmp_path):
    text = """
        from airflow.sdk import DAG, Asset, AssetAlias, BaseOperator, Metadata, task

        tables = AssetAlias("tables")

        class Build(BaseOperator):
            def execute(self, context):
                self.outlets += [AssetAlias("tables"), Asset("log")]
                context["outlet_events"][AssetAlias("tables")].add(Asset("orders", "db://orders"), {"rows": 1})

        with DAG("flow"):
            @task(outlets=[tables])
            def more():
                yield Metadata(Asset("items"), {"rows": 2}, alias=tables)

            @task(inlets=[tables])
            def read(inlet_events):
                by_uri = inlet_events[Asset.ref(uri="db://orders")][-1]
                listed = [[event.asset.name, event.extra] for event in inlet_events[0]]
                return [listed, by_uri.source_aliases[0].name, len(inlet_events[Asset("log")])]

            Build(task_id="build") >> more() >> read()
    """
    assert run(tmp_path, text, "flow").value("read") == [[["orders", {"rows": 1}], ["items", {"rows": 2}]], "tables", 1]


def test_schedules_and_outlets_name_aliases_and_uris(specs):
    found = specs("""
        with DAG("producer"):
            EmptyOperator(task_id="a", outlets=[Asset("orders", "s3://lake/orders"), AssetAlias("new")])
        with DAG("consumer", schedule=Asset.ref(uri="s3://lake/orders") | AssetAlias("new")):
            EmptyOperator(task_id="a")
        with DAG("spelled", schedule=Asset("S3://lake/orders/")):
            EmptyOperator(task_id="a")
    """)
    assert found["spelled"]["schedule"]["assets"] == {"all": [{"any": ["S3://lake/orders/", "s3://lake/orders"]}]}
    assert found["producer"]["tasks"][0]["outlets"] == ["alias:new", "orders"]
    assert found["producer"]["assetUris"] == {"orders": "s3://lake/orders"}
    assert found["consumer"]["schedule"]["assets"] == {"any": ["alias:new", "s3://lake/orders"]}


def test_a_tasks_code_triggers_runs_and_a_sensor_computes_their_dates(tmp_path):
    text = """
        from datetime import timedelta
        from airflow import DAG
        from airflow.decorators import task
        from airflow.operators.empty import EmptyOperator
        from airflow.operators.trigger_dagrun import TriggerDagRunOperator
        from airflow.sensors.external_task import ExternalTaskSensor

        with DAG("child", schedule=None):
            EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")

        def days(date, params):
            return [date - timedelta(days) for days in range(params["days"])]

        with DAG("flow", schedule=None, params={"days": 2}):
            @task
            def start(**context):
                for date in days(context["logical_date"], context["params"]):
                    TriggerDagRunOperator(
                        task_id="each", trigger_dag_id="child", execution_date=date, wait_for_completion=True,
                        trigger_run_id=f"day:{(context['logical_date'] - date).days}",
                    ).execute(context)

            start() >> [
                ExternalTaskSensor(
                    task_id="done", external_dag_id="child", external_task_ids=["a", "b"], execution_date_fn=days
                ),
                TriggerDagRunOperator(
                    task_id="again", trigger_dag_id="child", trigger_run_id="day:0", skip_when_already_exists=True
                ),
            ]
    """
    result = run(tmp_path, text, "flow")
    assert result["start"]["xcoms"] == {"trigger_run_id": "day:1"}
    assert (result["done"]["state"], result.ending("again")) == ("success", ("skipped", "RunExists"))


def test_what_sensors_and_triggers_compile_to(specs):
    text = """
        with DAG("d", schedule=None):
            with TaskGroup("load", prefix_group_id=False):
                ExternalTaskSensor(
                    task_id="soft", external_dag_id="up", external_task_group_id="g", failed_states=["failed"],
                    soft_fail=True, check_existence=True,
                )
            TriggerDagRunOperator(
                task_id="go", trigger_dag_id="down", logical_date="{{ ds }}", reset_dag_run=True, failed_states=[]
            )
    """
    spec = specs(text, airflow=2)["d"]
    sensor, trigger = spec["tasks"]
    awaited = {"name": "up", "group": "g", "skippedStates": ["failed", "cancelled"]}
    assert (sensor["wait"]["dag"], spec["taskGroups"]) == (awaited | {"mustExist": True}, {"load": ["soft"]})
    assert specs(text, airflow=3)["d"]["tasks"][0]["wait"]["dag"] == awaited
    ends = {"states": ["success"], "failedStates": []}
    assert trigger["trigger"] == {"dag": "down", "logicalDate": "{{ ds }}", "ifExists": "reset", **ends}


def test_variables_that_a_task_sets_and_the_xcoms_of_a_triggered_run(tmp_path):
    text = """
        from airflow import DAG
        from airflow.decorators import task
        from airflow.models import Variable
        from airflow.operators.bash import BashOperator
        from airflow.operators.trigger_dagrun import TriggerDagRunOperator

        with DAG("child", schedule=None, xcom_readers=["flow"]):
            BashOperator(task_id="echo", bash_command="echo {{ var.json.state.n }} {{ var.value.last }}")

        with DAG("flow", schedule=None):
            @task
            def write():
                Variable.set("state", {"n": 1}, serialize_json=True)
                Variable.setdefault("last", 1)
                Variable.update("last", 2)
                try:
                    Variable.update("missing", 1)
                except KeyError:
                    return Variable.setdefault("last", 3)

            @task
            def read(ti):
                pulled = [ti.xcom_pull("echo", dag_id=dag) for dag in ("child", "elsewhere")]
                return [*pulled, Variable.delete("last"), Variable.get("last", None)]

            write() >> TriggerDagRunOperator(
                task_id="start", trigger_dag_id="child", trigger_run_id="{{ run_id }}", wait_for_completion=True
            ) >> read()
    """
    result = run(tmp_path, text, "flow")
    assert (result.value("write"), result.value("read")) == ("2", ["1 2", None, 1, None])
