"""Installing, upgrading and removing Dagwright and its Dags, in the ways that GitOps tools do."""

import json

import pytest
import yaml
from click.testing import CliRunner

from dagwright.cli.main import main
from tests.operations.steps import calling
from tests.support.cli import cli_of
from tests.support.kube import Kube, condition
from tests.support.machine import ROOT, eventually, run

SLEEPER = {"name": "sleep", "script": "sleep 600", "podTemplate": {"spec": {"terminationGracePeriodSeconds": 1}}}
TRACKING = {
    "labels": {"app.kubernetes.io/instance": "tracked"},
    "annotations": {"argocd.argoproj.io/tracking-id": "tracked"},
}


def start_sleeper(tenant: Kube):
    tenant.dag("sleeper", SLEEPER)
    tenant.trigger("sleeper")
    return eventually(lambda: tenant.list("Pod", fields="status.phase=Running"), "a running pod")[0]


@pytest.fixture
def doomed(release) -> Kube:
    """A second watched namespace, for the test to delete."""
    tenant = release.kube.within(f"{release.name}-doomed")
    tenant.create_namespaces(tenant.namespace)
    release.values["namespaces"].append(tenant.namespace)
    return tenant


def test_applying_everything_again_in_any_order_changes_nothing(tenant, service):
    def tracked(kind, name, **spec):
        return {
            "apiVersion": "dagwright.dev/v1alpha1",
            "kind": kind,
            "metadata": {"name": name, **TRACKING},
            "spec": spec,
        }

    task = calling(service, "hold", pool="pool")
    manifests = [
        tracked("DagRun", "applied", dag="dag"),
        tracked("Dag", "dag", tasks=[task], schedule={"once": "2026-01-01"}),
        tracked("Pool", "pool", slots=2),
    ]
    tenant.apply(*manifests)
    pod = eventually(lambda: tenant.list("Pod"), "a pod")[0]
    scheduled = eventually(lambda: tenant.list("DagRun", fields="metadata.name!=applied"), "the scheduled run")[0]
    for child in (pod, scheduled):
        assert "tracked" not in json.dumps([child["metadata"].get(part) for part in TRACKING])
    service.release()
    names = ("applied", scheduled["metadata"]["name"])
    before = [tenant.finished(name) for name in names]
    assert [status["phase"] for status in before] == ["Succeeded"] * 2

    tenant.apply(*reversed(manifests))
    tenant.delete("Dag", "dag")
    tenant.apply(*manifests)
    tenant.wait_for("Dag", "dag", lambda dag: condition(dag, "Ready")["status"] == "True")
    # Once a later run has ended, the operator has handled all of the above.
    tenant.dag("later", {"name": "a", "empty": True})
    tenant.finished(tenant.trigger("later"))
    assert {each["metadata"]["name"] for each in tenant.list("DagRun", fields="spec.dag=dag")} <= set(names)
    assert tenant.get("DagRun", "applied")["status"] == before[0]
    for manifest in manifests:
        stored = tenant.get(manifest["kind"], manifest["metadata"]["name"])
        assert stored["spec"] == manifest["spec"]
        assert {part: stored["metadata"].get(part) for part in (*TRACKING, "finalizers")} == TRACKING | {
            "finalizers": None
        }


def test_helm_waits_for_a_good_dag_and_fails_on_a_broken_one(tenant, tmp_path):
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: dags\nversion: 1.0.0\n")
    (tmp_path / "templates").mkdir()

    def deploy(timeout, **task):
        dag = {"apiVersion": "dagwright.dev/v1alpha1", "kind": "Dag", "metadata": {"name": "dag"}}
        (tmp_path / "templates/dag.yaml").write_text(yaml.safe_dump(dag | {"spec": {"tasks": [task]}}))
        return tenant.helm("upgrade", "--install", "dags", tmp_path, "--wait", f"--timeout={timeout}", check=False)

    good = deploy("2m", name="a", empty=True)
    assert good.returncode == 0, good.stderr
    assert condition(tenant.get("Dag", "dag"), "Ready")["status"] == "True"
    broken = deploy("40s", name="a", empty=True, dependsOn=["absent"])
    assert broken.returncode != 0
    assert "status: Failed" in broken.stderr


def test_the_example_repository_becomes_ready(tenant):
    tenant.kubectl("apply", "--kustomize", ROOT / "examples/gitops/dags")
    for kind, name in (("Dag", "nightly-report"), ("Pool", "warehouse")):
        tenant.wait_for(kind, name, lambda found: condition(found, "Ready")["status"] == "True")


@pytest.mark.timeout(480)
def test_a_run_goes_on_across_an_upgrade_an_uninstall_and_a_new_install(release, doomed):
    tenant = release.watched[0]
    release.install()
    tenant.dag(
        "across",
        {"name": "before", "script": 'echo kept > "$DAG_RETURN"'},
        {"name": "gate", "dependsOn": ["before"], "wait": {"approval": {}}},
        {"name": "after", "dependsOn": ["gate"], "command": ["test", "{{ ti.xcom_pull('before') }}", "=", "kept"]},
    )
    name = tenant.trigger("across")
    sleeper = start_sleeper(doomed)["metadata"]
    tenant.wait_for("DagRun", name, lambda found: found["status"].get("counts", {}).get("waiting"))
    key = release.kube.get("Secret", f"{release.name}-key")["data"]

    # With the CRDs from here on, to show that they are kept.
    release.install("--take-ownership", "--force-conflicts", crds={"install": True})
    assert doomed.get("Pod", sleeper["name"])["metadata"]["finalizers"]
    release.uninstall()
    doomed.delete("Namespace", doomed.namespace)

    release.install(namespaces=[tenant.namespace])
    me = tenant.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", json={}).json()["status"]
    approval = {"id": "go", "type": "approve", "by": me["userInfo"]["username"]}
    tenant.patch("DagRun", name, {"spec": {"actions": [approval]}})
    assert tenant.finished(name)["phase"] == "Succeeded"
    assert release.kube.get("Secret", f"{release.name}-key")["data"] == key
    doomed.wait_gone("Namespace", doomed.namespace, timeout=180)


@pytest.mark.timeout(480)
def test_installed_by_kubectl_it_outlives_a_namespace_that_is_deleted_during_a_run(release, doomed):
    rendered = release.helm("template").stdout
    # Not through `release.kube.kubectl`, whose --namespace kubectl would hold against every object.
    run("kubectl", "apply", "--filename=-", stdin=rendered)
    release.kube.wait_for("Job", f"{release.name}-release-pods", lambda job: job["status"].get("succeeded"))
    release.wait_ready()

    start_sleeper(doomed)
    doomed.delete("Namespace", doomed.namespace)
    doomed.wait_gone("Namespace", doomed.namespace, timeout=180)

    tenant = release.watched[0]
    tenant.dag("still", {"name": "a", "empty": True})
    assert tenant.finished(tenant.trigger("still"))["phase"] == "Succeeded"
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in release.pods()] == [0]


def test_applying_a_dag_that_was_paused_at_creation_again_leaves_it_as_it_is(operator, tmp_path):
    kube, cli = operator.kube, cli_of(operator)
    (source := tmp_path / "paused.py").write_text(
        "from airflow import DAG\nfrom airflow.operators.empty import EmptyOperator\n"
        'EmptyOperator(task_id="a", dag=DAG("paused", schedule=None, is_paused_upon_creation=True))\n'
    )
    manifest = CliRunner().invoke(main, ["compile", str(source)]).stdout

    def reason_after_apply():
        kube.kubectl("apply", "--server-side", "-n", kube.namespace, "-f", "-", stdin=manifest)
        dag = kube.wait_for(
            "Dag",
            "paused",
            lambda dag: dag.get("status", {}).get("observedGeneration") == dag["metadata"]["generation"],
        )
        return condition(dag, "Ready")["reason"]

    assert [reason_after_apply(), reason_after_apply()] == ["Suspended"] * 2
    assert "suspended" in cli("list")
    cli("resume", "paused")
    assert reason_after_apply() == "Valid"
    assert kube.finished(kube.trigger("paused"))["phase"] == "Succeeded"
    cli("suspend", "paused")
    assert reason_after_apply() == "Suspended"
