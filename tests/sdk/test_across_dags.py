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
