"""inlet_events has the details that an earlier task yielded."""

# /// conformance
# row = "asset-updates"
# airflow = [3]
# expect.xcom.read.return_value = [1, {rows = 4}, "write"]
# ///

from airflow.sdk import DAG, Asset, Metadata, task

orders = Asset("orders")
with DAG("case"):

    @task(outlets=[orders])
    def write():
        yield Metadata(orders, {"rows": 4})

    @task(inlets=[orders])
    def read(inlet_events=None):
        events = inlet_events[orders]
        return [len(events), events[-1].extra, events[-1].source_task_id]

    write() >> read()
