"""Airflow 3: classic operators mapped over results and templates, and assets whose updates carry details."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Asset, Metadata, asset, dag, task

orders = Asset(name="orders", uri="s3://lake/orders", group="lake")


@asset(schedule=[orders])
def revenue(self, context, orders):
    for source, events in context["triggering_asset_events"].items():
        yield Metadata(self, {"from": source.uri, "rows": sum(event.extra["rows"] for event in events)})
    return context["triggering_asset_events"][orders][-1].source_dag_run.dag_id


@dag(schedule=None)
def fan_out():
    @task(outlets=[orders])
    def export(*, outlet_events):
        outlet_events[orders].extra = {"rows": 2}
        yield Metadata(orders, {"format": "csv"})
        return ["a b.csv"]

    @task
    def label(text):
        return text

    @task
    def stray(outlet_events):
        outlet_events[orders].extra = {"rows": 0}

    files = export()
    BashOperator.partial(task_id="by_env", bash_command='echo "$FILE {{ ds }}"').expand(
        env=files.map(lambda name: {"FILE": name})
    )
    BashOperator.partial(task_id="by_kwargs").expand_kwargs(files.map(lambda name: {"bash_command": f"echo {name}"}))
    BashOperator.partial(task_id="by_template").expand(bash_command=["echo {{ ds }}", "echo {{ ds_nodash }}"])
    BashOperator.partial(task_id="by_file", output_processor=str.upper).expand(bash_command=["scripts/banner.sh"])
    label.expand_kwargs([{"text": "day {{ ds }}"}])
    stray()


fan_out()
