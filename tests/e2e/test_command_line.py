"""The commands against a real cluster and the chart's own roles."""

import json
import os
from pathlib import Path

import pytest
import yaml

from tests.support.cli import Cli, cli_of
from tests.support.kube import ApiError, Kube
from tests.support.machine import OWN_CLUSTER, eventually, run, unique
from tests.support.release import CHART
from tests.support.server import bind


def kubeconfig_with_certificate(kube: Kube, user: str, folder: Path) -> Path:
    if not OWN_CLUSTER:
        pytest.skip("needs the certificate authority of the project's own cluster")
    state, key, certificate = Path(os.environ["CLUSTER_STATE"]), folder / "user.key", folder / "user.crt"
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", 1),
        *("-subj", f"/CN={user}", "-CA", state / "tls.crt", "-CAkey", state / "tls.key"),
        *("-addext", "extendedKeyUsage=clientAuth", "-keyout", key, "-out", certificate),
    )
    config = yaml.safe_load(Path(kube.kubeconfig).read_text())
    config["users"][0]["user"] = {"client-certificate": str(certificate), "client-key": str(key)}
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    return folder / "kubeconfig"


def states(summary):
    return {task["name"]: (task["state"], task["tries"]) for task in summary["tasks"]}


def test_a_viewer_with_a_certificate_reads_a_run_whose_pods_are_gone(installed, tenant, namespace, tmp_path):
    script = 'echo "<a href=\\"/x\\">$DAG_PARAM_WORD</a>"; echo "$DAG_PARAM_WORD" >$DAG_RETURN'
    tenant.dag("say-it", {"name": "say", "script": script}, dagId="say_it", params={"word": {"default": "hi"}})
    admin, same = Cli(tenant), ("trigger", "say_it", "--name", "once", "-p", "word=3.10")
    assert admin.json(*same, "--wait")["tasks"][0]["xcoms"] == {"return_value": "3.10"}
    assert admin(*same) == "once\n"
    assert "differs in params" in admin("trigger", "say-it", "--name", "once", exits=2)
    eventually(lambda: not tenant.list("Pod"), "the pod to go")

    user = unique("viewer")
    bind(tenant, f"{installed.name}-viewer", user)
    viewer = Cli(tenant, kubeconfig_with_certificate(tenant, user, tmp_path))
    assert viewer("logs", "once", "say") == '<a href="/x">3.10</a>\n'
    assert [(each["run"], each["value"]) for each in viewer.json("xcoms")] == [("once", "3.10")]
    assert "forbidden" in viewer("clear", "once", "say", exits=2)
    assert "forbidden" in viewer("trigger", "say-it", exits=2)
    assert "forbidden" in viewer("xcoms", "-n", namespace, exits=2)

    def ask(about: str, audiences: list[str]) -> int:
        path = installed.kube.path("Service", f"https:{installed.name}:history/proxy/api/v1/namespaces/{about}/runs")
        try:
            token = tenant.token("dagwright-viewer", audiences=audiences)
            return tenant.request("GET", path, {"X-Dagwright-Token": token}).status_code
        except ApiError as error:
            return error.status

    assert ask(tenant.namespace, ["dagwright-history"]) == 200
    assert ask(namespace, ["dagwright-history"]) == 403
    assert ask(tenant.namespace, []) == 403


def test_a_cancelled_run_keeps_its_log_and_is_retried(tenant):
    script = 'echo "try $DAG_TRY_NUMBER"; [ "$DAG_TRY_NUMBER" = 2 ] || sleep 600'
    gate = {"name": "gate", "dependsOn": ["work"], "wait": {"approval": {}}}
    tenant.dag("slow", {"name": "work", "script": script}, gate, {"name": "end", "dependsOn": ["gate"], "empty": True})
    cli = Cli(tenant)
    name = cli("trigger", "slow").strip()
    follower = cli.start("logs", name, "work", "--follow")
    assert follower.stdout.readline() == "try 1\n"
    cli("cancel", name, "--wait")
    assert follower.communicate(timeout=60)[0] == ""
    assert states(cli.json("watch", name, exits=1)) == {
        "work": ("cancelled", 1),
        "gate": ("cancelled", 0),
        "end": ("cancelled", 0),
    }

    cli("retry", name)
    tenant.wait_for("DagRun", name, lambda found: found["status"]["counts"].get("waiting"))
    assert tenant.get("DagRun", name)["spec"]["cancel"] is False
    assert "nope" in cli("approve", name, "nope", exits=2)
    summary = cli.json("approve", name, "--note", "go", "--wait")
    assert [task["state"] for task in summary["tasks"]] == ["success"] * 3
    assert summary["tasks"][1]["xcoms"] == {"return_value": "go"}
    assert (cli("logs", name, "work"), cli("logs", name, "work", "--try", 1)) == ("try 2\n", "try 1\n")


def test_backfilling_marking_and_suspending(tenant):
    schedule = {"cron": "@daily", "start": "2026-03-01", "end": "2026-03-01", "catchup": True}
    tenant.dag("daily", {"name": "a", "empty": True}, schedule=schedule)
    cli, days = Cli(tenant), ("backfill", "daily", "--start", "2026-03-01", "--end", "2026-03-03")
    name = eventually(lambda: tenant.list("DagRun"), "the scheduled run")[0]["metadata"]["name"]
    tenant.finished(name)
    assert [each["action"] for each in cli.json(*days, "--dry-run")] == ["skip", "run", "run"]
    assert not tenant.list("Backfill")
    printed, told = cli.start(*days, "-o", "json").communicate()
    done = json.loads(printed)
    assert (done["phase"], done["succeeded"], done["skipped"]) == ("Succeeded", 2, 1)
    assert "--rerun" in told

    # A long list of actions is shortened.
    filler = [{"id": f"old-{number}", "type": "markSuccess", "tasks": ["a"]} for number in range(20)]
    tenant.patch("DagRun", name, {"spec": {"actions": filler}})
    tenant.wait_for("DagRun", name, lambda found: len(found["status"].get("actions", [])) == 20)
    assert cli.json("mark", name, "a", "failed", "--wait", exits=1)["phase"] == "Failed"
    assert len(tenant.get("DagRun", name)["spec"]["actions"]) == 11
    assert cli("suspend", "daily") == "dag/daily suspended\n"
    listed = cli.json("list")
    assert (listed["dags"][0]["suspended"], [run["phase"] for run in listed["runs"]].count("Failed")) == (True, 1)


def test_a_backfill_over_removed_history_says_so_and_stops_waiting(operator):
    schedule = {"cron": "@daily", "start": "2026-03-01", "end": "2026-03-02", "catchup": True}
    operator.kube.dag("daily", {"name": "a", "empty": True}, schedule=schedule, retention={"history": "1s"})
    cli, days = cli_of(operator), ("backfill", "daily", "--start", "2026-03-01", "--end", "2026-03-02")

    def is_removed():
        dry_run = cli.start(*days, "--dry-run")
        return "has been removed" in dry_run.communicate()[1] and dry_run.returncode == 2

    eventually(is_removed, "the removal of the first run")
    assert "from 2026-03-01T00:00:00+00:00 to 2026-03-01T00:00:00+00:00 has been removed" in cli(*days, exits=2)
    assert cli.json(*days, "--rerun", "all")["succeeded"] == 2


def test_a_log_survives_restarts_and_a_rotation_is_marked(operator):
    """While the operator is away, the node rotates one task's log and not the other's."""
    kube = operator.kube
    flood = "yes $(printf %01000d 0) | head -n 12000"
    script = (
        "echo first; until [ -e /tmp/go ]; do sleep 0.2; done; {}; until [ -e /tmp/end ]; do sleep 0.2; done; echo last"
    )
    tasks = {"calm": "echo second", "flood": flood}
    kube.dag("long", *({"name": name, "script": script.format(middle)} for name, middle in tasks.items()))
    name, cli = kube.trigger("long"), cli_of(operator)
    follower = cli.start("logs", name, "--follow")
    assert {follower.stdout.readline(), follower.stdout.readline()} == {"[calm] first\n", "[flood] first\n"}
    follower.kill()
    follower.communicate()
    pods = {pod["metadata"]["labels"]["dagwright.dev/task"]: pod["metadata"]["name"] for pod in kube.list("Pod")}

    operator.stop()
    for pod in pods.values():
        kube.kubectl("exec", pod, "--", "touch", "/tmp/go")
    start_of_log = kube.path("Pod", f"{pods['flood']}/log?limitBytes=5")
    eventually(lambda: kube.request("GET", start_of_log).text != "first", "the rotation")
    operator.start()
    for pod in pods.values():
        kube.kubectl("exec", pod, "--", "touch", "/tmp/end", check=False)
    assert kube.finished(name)["phase"] == "Succeeded"
    eventually(lambda: not kube.list("Pod"), "the pods to go")
    assert cli("logs", name, "calm") == "first\nsecond\nlast\n"
    flooded = cli("logs", name, "flood")
    assert flooded.startswith("first\n\n[dagwright: lines may be missing") and flooded.endswith("\nlast\n")


def test_the_chart_has_alerts_and_a_dashboard_on_request(cluster):
    values = {"crds": {"install": False}, "alerts": {"enabled": True}, "dashboard": {"enabled": True}}
    command = "template", "ops", CHART, "--values=-", "--show-only=templates/monitoring.yaml"
    dashboard, rules = yaml.safe_load_all(cluster.within("ops").helm(*command, stdin=json.dumps(values)).stdout)
    assert all('job="ops-dagwright"' in rule["expr"] for rule in rules["spec"]["groups"][0]["rules"])
    assert json.loads(dashboard["data"]["dagwright.json"])["title"] == "Dagwright"
