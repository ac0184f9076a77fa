import json

import pytest
from kubernetes.client import Configuration
from kubernetes.config import load_kube_config

from tests.operations.steps import grant
from tests.support.proxy import ApiProxy


@pytest.fixture
def proxy(stopped_operator):
    """Puts the operator behind a proxy, as a ServiceAccount with the Role `operator`, which a test may change."""
    operator, cluster = stopped_operator, Configuration()
    own = operator.kube.within(operator.own_namespace)
    own.apply({"kind": "ServiceAccount", "metadata": {"name": operator.name}})
    grant(operator, operator.kube)
    grant(operator, own, name=operator.name)
    rules = [
        {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]},
        {"apiGroups": ["authentication.k8s.io"], "resources": ["tokenreviews"], "verbs": ["create"]},
    ]
    grant(operator, own, rules, operator.name, "ClusterRole")

    load_kube_config(own.kubeconfig, client_configuration=cluster)
    with ApiProxy(cluster.host, cluster.ssl_ca_cert) as made:
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": made.cluster}],
            "users": [{"name": "test", "user": {"token": own.token(operator.name)}}],
        }
        (file := operator.folder / "kubeconfig").write_text(json.dumps(config))
        operator.env["KUBECONFIG"] = str(file)
        yield made
    for kind in ("ClusterRoleBinding", "ClusterRole"):
        own.delete(kind, operator.name)
