"""Airflow 2: a DAG for each entry of a YAML file, from a shared builder, with the operators of a plugin."""

from pathlib import Path

import pendulum
import yaml
from airflow.utils.dag_parsing_context import get_parsing_context
from common.building import build
from company.operators import ChatNotifier

config = yaml.safe_load((Path(__file__).resolve().parent / "config" / "pipelines.yaml").read_text())
current = get_parsing_context().dag_id

for pipeline in config["pipelines"]:
    dag_id = f"ingest_{pipeline['name']}"
    if current in (None, dag_id):
        globals()[dag_id] = build(
            dag_id,
            pipeline,
            start_date=pendulum.datetime(2024, 1, 1, tz="America/New_York"),
            default_args={**config["defaults"], "on_success_callback": ChatNotifier("copied {{ ti.task_id }}")},
            on_success_callback=ChatNotifier("{{ dag.dag_id }} is done for {{ logical_date | ds }}"),
        )
