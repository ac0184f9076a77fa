"""A real SMTP server and a real HTTP receiver hear of what goes wrong on the cluster."""

import os
import sys

import pytest

from tests.support.kube import condition
from tests.support.machine import HOST_IP, eventually, run, unique
from tests.support.receivers import HttpReceiver, SmtpReceiver

# What each message must say, by its Dag.
CAUSES = {
    "hungry": ("failed", "eat: OOMKilled: The task ran out of memory. Its limit is 24Mi"),
    "imageless": ("failed", "localhost/absent:1"),
    "picky": ("failed", "InvalidParams: "),
    "slow": ("late", "ask: AwaitingApproval"),
    "typo": ("stalled", 'no task "lod"'),
}


@pytest.fixture
def stopped_operator(stopped_operator, image):
    """Its tasks get an image without Dagwright, as a team's own may be."""
    stopped_operator.settings["pods"]["senderImage"] = image
    return stopped_operator


def test_five_causes_reach_a_mail_server_and_a_webhook(kube, operator):
    kube.patch(
        "Namespace", kube.namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    with HttpReceiver(HOST_IP) as http, SmtpReceiver(HOST_IP) as smtp:
        for name, uri in {"mail": smtp.uri, "hook": f"http://{http.address}/s3cret"}.items():
            kube.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": {"uri": uri}})
        spec = {"connection": "mail", "to": ["data@example.com"]}
        kube.apply({"kind": "Notifier", "metadata": {"name": "on-call"}, "spec": spec})
        kube.wait_for("Notifier", "on-call", lambda found: condition(found, "Ready").get("reason") == "Valid")
        notify = [{"connection": "hook"}]
        # containerd may miss a kill that comes at once.
        eat = {
            "command": ["python3", "-c", "import time; time.sleep(3); b'x' * 2**30"],
            "resources": {"limits": {"memory": "24Mi"}},
        }
        security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": True}
        main = {"name": "main", "imagePullPolicy": "Never"}
        main["securityContext"] = security | {"seccompProfile": {"type": "RuntimeDefault"}}
        absent = {"image": "localhost/absent:1", "startTimeout": "20s", "podTemplate": {"spec": {"containers": [main]}}}
        kube.dag("imageless", {"name": "a", "script": "true", **absent}, notify=notify)
        kube.dag("hungry", {"name": "eat", **eat}, notify=notify)
        kube.dag("picky", {"name": "a", "empty": True}, params={"day": {}}, notify=notify)
        kube.dag("slow", {"name": "ask", "wait": {"approval": {}}}, deadline="10s", notify=notify)
        for name in ("imageless", "hungry", "picky", "slow"):
            kube.trigger(name)
        kube.dag("typo", {"name": "load", "empty": True, "dependsOn": ["lod"]}, notify=notify)

        def test(name):
            command = sys.executable, "-m", "dagwright", "notify", "--test", name, "-n", kube.namespace
            return run("env", f"KUBECONFIG={os.path.abspath(kube.kubeconfig)}", *command, check=False)  # noqa: PTH100

        missing, proved = test("absent"), test("on-call")
        assert missing.returncode == 1 and 'secret "absent" not found' in missing.stderr
        assert (proved.returncode, proved.stdout) == (0, 'Sent test to "mail" (data@example.com)\n')

        eventually(lambda: len(http.posts) >= 5 and len(smtp.mails) >= 6, lambda: (http.posts, len(smtp.mails)))
        for dag, (event, cause) in CAUSES.items():
            [body] = [post.body for post in http.posts if post.body["dag"] == dag]
            [mail] = [mail for mail in smtp.mails if f"/{dag} " in mail["Subject"]]
            assert body["event"] == event and cause in body["message"]
            assert ("dagwright logs" in body["message"]) == (dag == "hungry")
            assert (mail["To"], mail.get_content().splitlines()) == ("data@example.com", body["message"].splitlines())
        assert len({post.headers["Idempotency-Key"] for post in http.posts}) == 5

    eventually(lambda: not kube.list("Pod"), lambda: kube.list("Pod"))
    kube.wait_for("Notifier", "on-call", lambda found: condition(found, "Ready").get("reason") == "Delivered")
    assert len(kube.list("Notifier")) == 1 and "s3cret" not in operator.log


@pytest.fixture
def neighbour(kube):
    kube.create_namespaces(name := unique("neighbour"))
    yield kube.within(name)
    kube.remove_namespace(name)


def test_two_namespaces_with_the_same_names_on_postgresql_hear_only_of_their_own(
    postgres_url, neighbour, stopped_operator
):
    operator, kube = stopped_operator, stopped_operator.kube
    operator.database_url, operator.args = postgres_url, [f"--namespace={neighbour.namespace}"]
    operator.start()

    def wait_for_notifier(tenant, name, reason):
        tenant.wait_for("Notifier", "on-call", lambda found: condition(found, name).get("reason") == reason)

    with HttpReceiver(HOST_IP) as http:

        def connect(tenant, path):
            tenant.apply(
                {"kind": "Secret", "metadata": {"name": "hook"}, "stringData": {"uri": f"http://{http.address}{path}"}}
            )

        for tenant, path in ((kube, "/first"), (neighbour, "/503")):
            connect(tenant, path)
            tenant.apply({"kind": "Notifier", "metadata": {"name": "on-call"}, "spec": {"connection": "hook"}})
            wait_for_notifier(tenant, "Ready", "Valid")
            tenant.dag("same", {"name": "a", "trigger": {"dag": "absent"}})
            tenant.trigger("same", "same")
        wait_for_notifier(kube, "Ready", "Delivered")
        wait_for_notifier(neighbour, "Reconciling", "DeliveryFailed")

        operator.kill()
        connect(neighbour, "/second")
        operator.start()

        wait_for_notifier(neighbour, "Ready", "Delivered")
        eventually(lambda: not (kube.list("Pod") or neighbour.list("Pod")), "the senders to go")

    taken = [(post.path, post.body["namespace"]) for post in http.posts if post.path != "/503"]
    assert taken == [("/first", kube.namespace), ("/second", neighbour.namespace)]
    # A message keeps its key through retries and the restart, and the other namespace's has another.
    keys = {(post.body["namespace"], post.headers["Idempotency-Key"]) for post in http.posts}
    assert len(keys) == len({key for _, key in keys}) == 2
