"""What one tenant writes stops nothing for the others, also across a restart."""

import json

from dagwright.resources.base import API_VERSION, RUN_ID_ANNOTATION, TASK_LABEL
from tests.operations.steps import GATE, calling, wait_for_count
from tests.support.kube import condition
from tests.support.machine import eventually


def check_works_before_and_after_a_restart(operator, service):
    operator.kube.dag("healthy", calling(service, "healthy"))
    for _ in range(2):
        assert operator.kube.finished(operator.kube.trigger("healthy"))["phase"] == "Succeeded"
        operator.stop()
        assert operator.process.returncode == 0
        operator.start()
    assert "Traceback" not in operator.log


def test_a_wrongly_typed_pod_template_is_refused_with_its_field(operator, service):
    kube, template = operator.kube, {"spec": {"containers": [{"name": "main", "envFrom": True}]}}
    kube.dag("bad", {"name": "a", "script": "true", "podTemplate": template})
    kube.trigger("bad")

    stalled = condition(kube.wait_for("Dag", "bad", lambda dag: condition(dag, "Stalled")), "Stalled")
    assert stalled["message"] == "tasks[0].podTemplate: spec.containers[0].envFrom: must be a list, not true"
    check_works_before_and_after_a_restart(operator, service)


def test_stray_pods_and_a_hand_written_status_are_ignored(operator, service):
    kube, marks = operator.kube, {"huge": "9" * 5000, "arabic": "٤٢"}
    for name, mark in marks.items():
        metadata = {"name": name, "labels": {TASK_LABEL: "a"}, "annotations": {RUN_ID_ANNOTATION: mark}}
        spec = {"containers": [{"name": "main", "image": "busybox:1.36"}], "schedulingGates": [{"name": "never"}]}
        kube.create({"kind": "Pod", "metadata": metadata, "spec": spec})
    kube.dag("edited", {"name": "a", "empty": True}, schedule={"cron": "@yearly"})
    kube.wait_for("Dag", "edited", lambda dag: condition(dag, "Ready").get("status") == "True")
    kube.patch("Dag", "edited/status", {"status": {"watermark": "soon", "tasks": -1}})

    check_works_before_and_after_a_restart(operator, service)
    assert not any("deletionTimestamp" in kube.get("Pod", name)["metadata"] for name in marks)
    kube.wait_for("Dag", "edited", lambda dag: dag["status"]["tasks"] == 1)


def test_objects_that_are_too_deep_or_too_large_for_kopf_leave_its_watch_running(stopped_operator, proxy):
    operator, kube = stopped_operator.start(), stopped_operator.kube
    kube.dag("gated", GATE)
    eventually(lambda: proxy.watches("dagruns"))
    deep = {"apiVersion": API_VERSION, "kind": "DagRun", "metadata": {"name": "deep"}}
    text = json.dumps(deep | {"spec": {"dag": "gated", "params": {"a": "?"}}}).replace('"?"', "[" * 2000 + "]" * 2000)
    kube.request("POST", kube.path("DagRun"), {"Content-Type": "application/json"}, data=text)

    eventually(lambda: "nested more than 120 deep" in kube.request("GET", kube.path("DagRun", "deep")).text)

    kube.dag("large", GATE, params={"text": {}}, description="x" * 2**20)
    wait_for_count(kube, kube.trigger("large", "large", params={"text": "x" * 500_000}), "waiting")
    assert any(b'"name":"large"' in heard for heard in proxy.watches("dagruns"))
    assert "A watch has failed" not in operator.log and "Starting the watches again" not in operator.log
