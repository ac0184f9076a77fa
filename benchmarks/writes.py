"""Has the API server count the operator's writes, by giving it an identity and FlowSchemas of its own."""

import json
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.contestant import Arena
from tests.support.kube import Kube

_METRIC = "apiserver_flowcontrol_dispatched_requests_total"
# The first that matches counts. Renewing the Lease is no work for a task, so it is matched and left out.
_CLASSES = {
    "": ["leases"],
    "status writes per task": ["dags/status", "dagruns/status", "pools/status", "backfills/status"],
    "token reviews per task": ["tokenreviews"],
    "other Kubernetes writes per task": ["*"],
}


class WriteCounter:
    def __init__(self, arena: Arena, kube: Kube) -> None:
        self._kube = kube
        account = {"name": "operator", "namespace": kube.namespace}
        kube.apply({"kind": "ServiceAccount", "metadata": account})
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
        binding = {"roleRef": role, "subjects": [{"kind": "ServiceAccount", **account}]}
        kube.apply({"kind": "ClusterRoleBinding", "metadata": {"name": kube.namespace}, **binding})
        arena.cleanup.callback(kube.delete, "ClusterRoleBinding", kube.namespace)

        self._labels = {f"{kube.namespace}-{index}": label for index, label in enumerate(_CLASSES)}
        for precedence, (name, label) in enumerate(self._labels.items(), start=5000):
            verbs = ["create", "update", "patch", "delete", "deletecollection"]
            anywhere = {"apiGroups": ["*"], "namespaces": ["*"], "clusterScope": True}
            rule = {
                "subjects": [{"kind": "ServiceAccount", "serviceAccount": account}],
                "resourceRules": [{"verbs": verbs, "resources": _CLASSES[label], **anywhere}],
            }
            # The level that a ServiceAccount has anyway.
            level = {"priorityLevelConfiguration": {"name": "workload-low"}, "matchingPrecedence": precedence}
            kube.apply({"kind": "FlowSchema", "metadata": {"name": name}, "spec": {"rules": [rule], **level}})
            arena.cleanup.callback(kube.delete, "FlowSchema", name)

        config = yaml.safe_load(Path(kube.kubeconfig).read_text())
        config["users"][0]["user"] = {"token": kube.token("operator", expirationSeconds=86400)}
        self.kubeconfig = arena.folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))

    def totals(self) -> dict[str, float]:
        lines = [line for line in self._kube.request("GET", "/metrics").text.splitlines() if line.startswith(_METRIC)]
        families = text_string_to_metric_families("\n".join(lines))
        counts = {sample.labels["flow_schema"]: sample.value for family in families for sample in family.samples}
        return {label: counts.get(name, 0) for name, label in self._labels.items() if label}
