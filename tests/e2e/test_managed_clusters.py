"""A default install, under the rules of private GKE and EKS, of OpenShift and of GKE Autopilot."""

from contextlib import contextmanager

import yaml

from tests.e2e.test_command_line import bind, kubeconfig_with_certificate
from tests.support.cli import Cli
from tests.support.machine import eventually, run, unique

RULES = {
    "OpenShift assigns the ids": """
        ![object.spec.?securityContext.?runAsUser, object.spec.?securityContext.?fsGroup].exists(id, id.hasValue()) &&
        object.spec.containers.all(each, !each.?securityContext.?runAsUser.hasValue())""",
    "Autopilot has no Spot node for this": """
        object.metadata.?annotations[?"cluster-autoscaler.kubernetes.io/safe-to-evict"].orValue("") != "false" """,
}


def impose_rules(release):
    namespaces = [release.name, release.watched[0].namespace]
    selector = {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces}]}
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
    metadata = {"name": f"{release.name}-rules", "labels": {"app.kubernetes.io/instance": release.name}}
    checks = [{"expression": rule.strip(), "message": why, "reason": "Forbidden"} for why, rule in RULES.items()]
    policy = {"matchConstraints": {"namespaceSelector": selector, "resourceRules": [pods]}, "validations": checks}
    binding = {"policyName": metadata["name"], "validationActions": ["Deny"]}
    release.kube.apply(
        {"kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": policy},
        {"kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": binding},
    )
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    release.kube.patch("Namespace", namespaces[1], {"metadata": {"labels": restricted}})


@contextmanager
def firewall(address, *ports):
    """The control plane shares this process's network, and pods do not."""
    rule = (
        "OUTPUT",
        "--destination",
        address,
        "--protocol",
        "tcp",
        *ports,
        "--jump",
        "REJECT",
        "--reject-with",
        "tcp-reset",
    )
    run("iptables", "--wait", "--insert", *rule)
    try:
        yield
    finally:
        run("iptables", "--wait", "--delete", *rule)


def test_tasks_run_and_a_viewer_reads_their_history(release, tmp_path):
    [tenant], user = release.watched, unique("viewer")
    kubeconfig = kubeconfig_with_certificate(tenant, user, tmp_path)
    impose_rules(release)
    rendered = release.helm("template", "--no-hooks", "--api-versions=security.openshift.io/v1").stdout
    release.kube.apply(*filter(None, yaml.safe_load_all(rendered)))
    bind(tenant, f"{release.name}-viewer", user)
    release.wait_ready()
    address, viewer = release.pods()[0]["status"]["podIP"], Cli(tenant, kubeconfig)

    with firewall(address, "--syn", "--match", "multiport", "!", "--dports", "443,10250"):
        fixed = {"name": "fixed", "script": "true", "podTemplate": {"spec": {"securityContext": {"runAsUser": 1000}}}}
        python = {"name": "python", "python": {"source": "def main(): print('hello')"}}
        tenant.dag("all", python, {"name": "script", "script": "true"}, fixed)
        status = tenant.finished(name := tenant.trigger("all"))
        assert status["counts"] == {"success": 2, "failed": 1}
        assert "OpenShift assigns the ids" in status["tasks"][0]["message"]
        eventually(lambda: not tenant.list("Pod"), "the logs to be stored")
        assert viewer("logs", name, "python") == "hello\n"

    with firewall(address, "--dport", "10250"):
        complaint = viewer("logs", name, "python", exits=3)
    assert "firewall" in complaint and "10250" in complaint and "KUBECONFIG" not in complaint
