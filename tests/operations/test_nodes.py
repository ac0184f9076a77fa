"""A real node is drained, cut off, or dies. Most of the time goes to the 50 s after which Kubernetes gives it up."""

import pytest

from tests.operations.steps import calling
from tests.runtime.runs import python
from tests.support.cli import Cli, cli_of
from tests.support.kube import condition
from tests.support.machine import eventually
from tests.support.task_api import task_api

# Each may have to wait for the others to be done with the node.
pytestmark = pytest.mark.timeout(900)

REPEATED = {"disruptionRetries": 1, "retryDelay": "0s"}
# Stops at SIGTERM with exit code 0, which must not count as a success.
FIRST_TRY_HANGS = "[ $DAG_TRY_NUMBER = 2 ] || { echo started; trap 'exit 0' TERM; sleep 900 & wait; }"

# Its first try writes for as long as it lives, and ignores SIGTERM.
WRITER = r"""
put() { timeout 5 wget -qO- --header "Authorization: Bearer $(cat $DAG_TOKEN_FILE)" --post-data "$1" "$DAG_API/$2"; }
put $DAG_TRY_NUMBER state/writer
echo "try $DAG_TRY_NUMBER has written"
wget -qO- --post-data "[$DAG_TRY_NUMBER, \"$(cat $DAG_TOKEN_FILE)\"]" $SERVICE/write
if [ $DAG_TRY_NUMBER = 1 ]; then
  trap '' TERM
  while sleep 1; do put 1 state/writer || true; done
fi
wget -qO- --post-data null $SERVICE/hold
"""

# The first write leaves it with an open connection to the leader.
BEFORE_AND_AFTER = """
    import urllib.request

    def main(ti, service):
        ti.xcom_push("before", 20)
        urllib.request.urlopen(f"{service}/hold", b"null")
        ti.xcom_push("after", 1)
        return ti.xcom_pull(ti.task_id, key="before") + ti.xcom_pull(ti.task_id, key="after")
"""


def on(node):
    """A pod template for that node, which is evicted as soon as Kubernetes has given the node up."""
    impatient = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    tolerations = [node.toleration, impatient | {"tolerationSeconds": 0}]
    return {"spec": {"affinity": node.preference, "tolerations": tolerations, "terminationGracePeriodSeconds": 3}}


def hanging(service, name, **settings):
    return calling(service, name, "$DAG_TRY_NUMBER", FIRST_TRY_HANGS, **settings)


def wait_until_running(kube, run, count):
    kube.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get("running") == count)


def pods_on(kube, node):
    return [pod["metadata"] for pod in kube.list("Pod", fields=f"spec.nodeName={node.name}")]


def failures(status):
    return {task["name"]: task["reason"] for task in status.get("tasks", []) if task["state"] == "failed"}


def test_a_drain_ends_and_the_run_goes_on_elsewhere(second_node, operator, service):
    kube = operator.kube
    kube.dag(
        "drained",
        hanging(service, "repeated", **REPEATED),
        hanging(service, "once"),
        calling(service, "next", dependsOn=["repeated"]),
        defaults={"podTemplate": on(second_node)},
    )
    run = kube.trigger("drained")
    wait_until_running(kube, run, 2)
    eventually(lambda: [kube.logs(pod["name"]).endswith("started\n") for pod in pods_on(kube, second_node)] == [1, 1])

    # With no --force, which pods without a controller would need.
    kube.kubectl("drain", second_node.name, "--delete-emptydir-data", "--timeout=120s")

    assert pods_on(kube, second_node) == []
    status = kube.finished(run)
    assert (status["counts"], failures(status)) == ({"success": 2, "failed": 1}, {"once": "Evicted"})
    assert [service.bodies(path) for path in ("/repeated", "/once", "/next")] == [[1, 2], [1], [None]]
    eventually(lambda: not kube.list("Pod"))
    assert "started" in cli_of(operator)("logs", run, "once")


def test_a_node_that_is_cut_off_and_returns_changes_nothing(second_node, stopped_operator, service):
    stopped_operator.settings["limits"] = {"lostNode": "1s"}
    operator, kube = stopped_operator.start(), stopped_operator.kube
    until_cut_off = f"while timeout 20 wget -qO- {service.url}/ping; do sleep 1; done"
    kube.dag(
        "cut",
        {"name": "write", "image": "busybox:1.36", "script": WRITER, "env": {"SERVICE": service.url}, **REPEATED},
        # It succeeds while nobody can see that.
        calling(service, "unseen", "$DAG_TRY_NUMBER", until_cut_off),
        defaults={"podTemplate": on(second_node)},
    )
    run, cli = kube.trigger("cut"), cli_of(operator)
    wait_until_running(kube, run, 2)
    eventually(lambda: service.bodies("/write") and service.bodies("/ping"))
    eventually(lambda: "try 1 has written" in cli("logs", run, "write"), every=2)
    assert len(pods_on(kube, second_node)) == 2

    second_node.cut_off()

    eventually(lambda: service.bodies("/hold"), lambda: kube.get("DagRun", run)["status"], timeout=180)
    (_, old), (_, new) = service.bodies("/write")
    for path in ("/state/writer", "/xcoms/late"):
        assert task_api(operator, old, "PUT", path, json=1).status_code in (401, 403)
    # The lost pods are let go without their node, and only it can finish deleting them.
    eventually(lambda: [pod.get("finalizers") for pod in pods_on(kube, second_node)] == [None, None], timeout=60)
    log = cli("logs", run, "write", "--try", 1)
    assert "try 1 has written" in log and "the end of this log may be missing" in log

    second_node.reconnect()

    eventually(lambda: not pods_on(kube, second_node), lambda: pods_on(kube, second_node))
    assert task_api(operator, new, "GET", "/state/writer").json() == 2
    service.release()
    status = kube.finished(run)
    assert (status["counts"], failures(status)) == ({"success": 1, "failed": 1}, {"unseen": "NodeLost"})
    assert ([number for number, _ in service.bodies("/write")], service.bodies("/unseen")) == ([1, 2], [1])
    eventually(lambda: not kube.list("Pod"))


def test_a_standby_finishes_the_run_of_a_leader_whose_node_dies(release, image, postgres_url, service, second_node):
    own, [kube] = release.kube, release.watched
    second_node.load(image)
    own.apply({"kind": "Secret", "metadata": {"name": "postgres"}, "stringData": {"uri": postgres_url}})
    placed = {"affinity": second_node.preference, "tolerations": [second_node.toleration]}
    release.install(database={"existingSecret": "postgres"}, limits={"lostNode": "1s"}, **placed)
    [leader] = pods_on(own, second_node)

    kube.dag(
        "failover",
        python("survivor", BEFORE_AND_AFTER, {"service": service.url}),
        hanging(service, "lost", podTemplate=on(second_node), **REPEATED),
        calling(service, "next", "{{ ti.xcom_pull('survivor') }}", dependsOn=["survivor"]),
    )
    run = kube.trigger("failover")
    eventually(lambda: service.bodies("/hold") and service.bodies("/lost"))
    wait_until_running(kube, run, 2)
    assert len(pods_on(kube, second_node)) == 1
    own.patch("Node", second_node.name, {"spec": {"unschedulable": True}})
    own.patch("Deployment", release.name, {"spec": {"replicas": 2}})
    release.wait_ready()
    assert own.get("Lease", release.name)["spec"]["holderIdentity"].startswith(leader["name"])

    second_node.kill()
    service.release()

    status = kube.finished(run, timeout=240)
    assert (status["phase"], status["counts"]) == ("Succeeded", {"success": 3})
    assert [service.bodies(path) for path in ("/hold", "/next", "/lost")] == [[None], [21], [1, 2]]

    def ready():
        pods = [pod for pod in release.pods() if condition(pod, "Ready").get("status") == "True"]
        return [pod["spec"]["nodeName"] for pod in pods]

    # Kubernetes' own default would keep the replica on the dead node for five minutes.
    eventually(lambda: ready() == ["node", "node"], ready)
    assert "started" in Cli(kube)("logs", run, "lost", "--try", 1)
    # The kernel ended the connection to the dead leader, so the call did not wait out Python's own timeout.
    log = Cli(kube)("logs", run, "survivor")
    assert "waiting for the operator" in log and "TimeoutError('" not in log

    second_node.start()

    eventually(lambda: not (kube.list("Pod") or pods_on(own, second_node)), lambda: kube.list("Pod"))
    assert service.bodies("/lost") == [1, 2]
