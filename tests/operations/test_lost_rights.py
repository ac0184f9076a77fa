"""The operator under a Role that is too small, missing, or deleted with its namespace."""

from tests.operations.steps import GATE, approve, calling, grant, wait_for_count
from tests.support.machine import eventually, unique


def test_a_pod_that_rbac_forbids_fails_at_once(stopped_operator, proxy, service):
    kube = stopped_operator.kube
    reading = {"apiGroups": [""], "resources": ["pods", "configmaps"], "verbs": ["get", "list", "watch"]}
    grant(stopped_operator, kube, [reading, {"apiGroups": ["dagwright.dev"], "resources": ["*"], "verbs": ["*"]}])
    stopped_operator.start()
    kube.dag("forbidden", calling(service, "never"))
    # Taken for a full quota, it would wait for a day.
    status = kube.finished(kube.trigger("forbidden"))
    assert status["phase"] == "Failed"
    assert 'cannot create resource "pods"' in status["tasks"][0]["message"]


def test_a_namespace_without_its_role_keeps_its_runs_and_a_deleted_one_frees_its_slots(
    stopped_operator, proxy, service, request
):
    operator, kube = stopped_operator, stopped_operator.kube
    other = kube.within(unique("test"))
    kube.create_namespaces(other.namespace)
    request.addfinalizer(lambda: kube.remove_namespace(other.namespace))
    grant(operator, other)
    operator.args.append(f"--namespace={other.namespace}")
    operator.settings["limits"] = {"pods": 1}
    operator.start()
    other.dag("gated", GATE, calling(service, "hold", dependsOn=["gate"]))
    wait_for_count(other, gated := other.trigger("gated"), "waiting")

    operator.kill()
    other.delete("RoleBinding", "operator")
    operator.start()
    assert f"Cannot watch the namespace {other.namespace}" in operator.log
    kube.dag("quick", {"name": "a", "empty": True})
    assert kube.finished(kube.trigger("quick"))["phase"] == "Succeeded"
    grant(operator, other)
    approve(other, gated)
    wait_for_count(other, gated, "running")

    # It never hears of the end of the pod, which has the only slot.
    operator.kill()
    other.delete("RoleBinding", "operator")
    kube.delete("Namespace", other.namespace)
    kube.remove_namespace(other.namespace)
    operator.start()
    kube.dag("needs-a-slot", calling(service, "next"))
    assert kube.finished(kube.trigger("needs-a-slot"))["phase"] == "Succeeded"
    eventually(lambda: not kube.list("Pod"))
