"""An AssetUpdate starts a real run, whose Python task reads it and whose results reach the status."""

import pytest

from dagwright.resources.base import REQUESTED_BY_ANNOTATION
from tests.support.kube import condition
from tests.support.machine import eventually

READS = """
def main(triggering_asset_events, inlet_events):
    [update], last = triggering_asset_events["orders"], inlet_events["orders"][-1]
    return [update.extra, update.requested_by, update.source_task_id, last.source_dag_run]
"""
# It has the mark of a Python type, and must stay plain data.
EXTRA = {"rows": 12, "day": {"__dagwright__": "date", "value": "2026-03-01"}}


def test_an_update_from_outside_starts_one_run(kube, operator):
    results = {"rows": "{{ ti.xcom_pull('read')[0].rows }}", "rest": "{{ ti.xcom_pull('read')[1:] }}"}
    source = READS.replace("    return", f"    assert update.extra == {EXTRA}\n    return")
    schedule = {"assets": {"any": ["orders"]}}
    kube.dag("consumer", {"name": "read", "python": {"source": source}}, schedule=schedule, results=results)
    kube.wait_for("Dag", "consumer", lambda found: condition(found, "Ready").get("status") == "True")

    metadata = {"name": "delivery-1", "annotations": {REQUESTED_BY_ANNOTATION: "ana"}}
    update = {"kind": "AssetUpdate", "metadata": metadata, "spec": {"asset": "orders", "extra": EXTRA}}
    kube.create(update)
    recorded = kube.wait_for("AssetUpdate", "delivery-1", lambda found: condition(found, "Ready")["status"] == "True")
    assert recorded["status"]["dags"] == ["consumer"]
    with pytest.raises(Exception, match="already exists"):
        kube.create(update)
    with pytest.raises(Exception, match="asset cannot be changed"):
        kube.patch("AssetUpdate", "delivery-1", {"spec": {"asset": "refunds"}})

    [run] = eventually(lambda: kube.list("DagRun"), "the run")
    status = kube.wait_for("DagRun", run["metadata"]["name"], lambda found: "finishedAt" in found["status"])["status"]
    assert status.get("results", {}) == {"rows": 12, "rest": ["ana", None, None]}, status
