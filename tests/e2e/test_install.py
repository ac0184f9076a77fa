"""The image and the chart, running Dags as real pods under the chart's own rights."""

import re

import pytest
import yaml

from tests.support.cli import Cli
from tests.support.kube import condition
from tests.support.machine import eventually, run

DIAMOND = """
kind: Dag
metadata: {name: diamond}
spec:
  tasks:
    - name: start
      script: echo 20 > "$DAG_RETURN"
      returns: json
    - name: choose
      dependsOn: [start]
      branch: true
      python:
        source: |
          def main(ti):
              ti.xcom_push("factor", 2)
              return ["left", "right", "broken"]
    - name: left
      dependsOn: [choose]
      image: busybox:1.36
      retries: 1
      retryDelay: 0s
      env: {START: "{{ ti.xcom_pull('start') }}"}
      script: test "$DAG_TRY_NUMBER" = 2; echo $((START + 1)) > "$DAG_RETURN"
    - name: right
      dependsOn: [choose]
      python:
        kwargs: {start: "{{ ti.xcom_pull('start') }}"}
        source: |
          def main(start, ti):
              return start * ti.xcom_pull("choose", key="factor")
    - {name: not-chosen, dependsOn: [choose], script: exit 1}
    - name: join
      dependsOn: [left, right]
      command: [test, "{{ ti.xcom_pull('left') }} {{ ti.xcom_pull('right') }}", "=", "21 40"]
    - {name: broken, dependsOn: [choose], script: exit 3}
    - {name: after-broken, dependsOn: [broken], script: "true"}
"""


def is_true(name):
    return lambda resource: condition(resource, name).get("status") == "True"


def test_a_diamond_with_values_a_retry_a_branch_and_a_failure(tenant):
    tenant.apply(DIAMOND)
    name = tenant.trigger("diamond")
    status = tenant.finished(name)
    assert status["phase"] == "Failed"
    counts = {state: count for state, count in status["counts"].items() if count}
    assert counts == {"success": 5, "skipped": 1, "failed": 1, "upstream_failed": 1}
    assert [(task["name"], task["tries"]) for task in status["tasks"] if task["state"] == "failed"] == [("broken", 1)]
    eventually(lambda: not tenant.list("Pod"), "the pods to be removed")
    assert re.search(rf"{name} +diamond +Failed +8/8 ", tenant.kubectl("get", "dr").stdout)


def test_a_bad_dag_says_why_and_leaves_the_others_alone(tenant):
    a, b, c = ({"name": name, "empty": True} for name in "abc")
    bad = {
        "cycle": ([a | {"dependsOn": ["b"]}, b | {"dependsOn": ["a"]}], {}, "cycle"),
        "unknown-task": ([a | {"dependsOn": ["absent"]}], {}, "absent"),
        "unequal-chain": ([a, b, c], {"chains": [[["a"], ["b", "c"]]]}, "chains[0]"),
        "broken-template": ([{"name": "a", "script": "echo {{ ds"}], {}, "tasks[0].script"),
        "unknown-name": ([{"name": "a", "script": "echo {{ dss }}"}], {}, "dss"),
        "host-access": ([{"name": "a", "script": "id", "podTemplate": {"spec": {"hostPID": True}}}], {}, "hostPID"),
    }
    for name, (tasks, spec, _) in bad.items():
        tenant.dag(name, *tasks, **spec)
    for name, (_, _, cause) in bad.items():
        assert cause in condition(tenant.wait_for("Dag", name, is_true("Stalled")), "Stalled")["message"]

    tenant.dag("good", a)
    assert tenant.finished(tenant.trigger("good"))["phase"] == "Succeeded"
    tenant.dag("cycle", a, b | {"dependsOn": ["a"]})
    assert not is_true("Stalled")(tenant.wait_for("Dag", "cycle", is_true("Ready")))


def test_postgresql_two_replicas_and_tls_run_the_dag_in_the_notes(release, postgres_url, tmp_path):
    host = f"{release.name}.{release.name}.svc"
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = ("-subj", "/CN=dagwright", "-addext", f"subjectAltName=DNS:{host}")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate)
    tls = {"tls.key": key.read_text(), "tls.crt": certificate.read_text(), "ca.crt": certificate.read_text()}
    for name, data in {"tls": tls, "postgres": {"uri": postgres_url}}.items():
        release.kube.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": data})
    notes = release.install(
        replicas=2,
        database={"existingSecret": "postgres"},
        tls={"existingSecret": "tls"},
        networkPolicy={"enabled": True},
    )

    tenant = release.watched[0]
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    tenant.patch("Namespace", tenant.namespace, {"metadata": {"labels": restricted}})
    tenant.apply(*yaml.safe_load_all(re.search(r"<<'EOF'\n(.*)\nEOF", notes, re.DOTALL)[1]))
    # Several, so that the Service sends some to the replica that stands by.
    python = {"source": "def main(n, ti): ti.xcom_push('n', n)"}
    tenant.dag("api", {"name": "push", "expand": {"n": [1, 2, 3]}, "python": python})
    assert [tenant.finished(name)["phase"] for name in (tenant.trigger("api"), "first")] == ["Succeeded"] * 2


@pytest.mark.alone
def test_cluster_wide_it_runs_the_dags_of_a_new_namespace_and_not_of_its_own(release):
    release.install(clusterWide=True)
    own, later = release.kube, release.kube.within(f"{release.name}-later")
    own.create_namespaces(later.namespace)
    # Its own namespace goes first, so the operator has seen that run by the time that the others have ended.
    for kube in (own, later, *release.watched):
        kube.dag("hello", {"name": "greet", "python": {"source": "def main(): print('hello')"}})
        kube.trigger("hello", "first")

    for kube in (later, *release.watched):
        assert kube.finished("first")["phase"] == "Succeeded"
        eventually(lambda kube=kube: not kube.list("Pod"), "the pod to be removed")
    assert "hello" in Cli(release.watched[0])("logs", "first", "greet")
    assert not is_true("Ready")(own.get("Dag", "hello"))
    assert not own.get("DagRun", "first")["status"].get("counts")
    assert not own.list("Pod", "dagwright.dev/task")

    # The uninstall hook also works across namespaces, and the operator must be gone before other tests start.
    release.uninstall()
    eventually(lambda: not release.pods(), "the operator to stop")
