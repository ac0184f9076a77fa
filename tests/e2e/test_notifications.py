"""A real SMTP server and a real HTTP receiver hear of what goes wrong on the cluster."""

import os
import sys

from tests.support.kube import condition
from tests.support.machine import HOST_IP, eventually, run
from tests.support.receivers import HttpReceiver, SmtpReceiver

# What each message must say, by its Dag.
CAUSES = {
    "hungry": ("failed", "eat: OOMKilled: The task ran out of memory. Its limit is 24Mi"),
    "imageless": ("failed", "localhost/absent:1"),
    "picky": ("failed", "InvalidParams: "),
    "slow": ("late", "ask: AwaitingApproval"),
    "typo": ("stalled", 'no task "lod"'),
}


def test_five_causes_reach_a_mail_server_and_a_webhook(kube, operator):
    kube.patch(
        "Namespace", kube.namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    with HttpReceiver(HOST_IP) as http, SmtpReceiver(HOST_IP) as smtp:
        for name, uri in {"mail": smtp.uri, "hook": f"http://{http.address}/s3cret"}.items():
            kube.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": {"uri": uri}})
        spec = {"connection": "mail", "to": ["data@example.com"]}
        kube.apply({"kind": "Notifier", "metadata": {"name": "on-call"}, "spec": spec})
        notify = [{"connection": "hook"}]
        eat = {"command": ["python3", "-c", "b'x' * 2**30"], "resources": {"limits": {"memory": "24Mi"}}}
        security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": True}
        main = {"name": "main", "imagePullPolicy": "Never"}
        main["securityContext"] = security | {"seccompProfile": {"type": "RuntimeDefault"}}
        absent = {"image": "localhost/absent:1", "startTimeout": "20s", "podTemplate": {"spec": {"containers": [main]}}}
        kube.dag("imageless", {"name": "a", "script": "true", **absent}, notify=notify)
        kube.dag("hungry", {"name": "eat", **eat}, notify=notify)
        kube.dag("picky", {"name": "a", "empty": True}, params={"day": {}}, notify=notify)
        kube.dag("slow", {"name": "ask", "wait": {"approval": {}}}, deadline="2s", notify=notify)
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
    [notifier] = kube.list("Notifier")
    assert condition(notifier, "Ready")["reason"] == "Delivered" and "s3cret" not in operator.log
