"""A release of the chart, with namespaces and a volume of its own."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from tests.support.kube import ApiError, Kube, Object
from tests.support.machine import OWN_CLUSTER, ROOT, eventually

CHART = ROOT / "charts/dagwright"
_CLUSTER_KINDS = ("ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "ClusterRoleBinding", "ClusterRole")


def make_volume(kube: Kube, name: str, **spec: object) -> None:
    """Stands in for a StorageClass, which the project's cluster does not have."""
    folder = Path(os.environ["CLUSTER_STATE"], "volumes", name)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o777)
    spec |= {"capacity": {"storage": "100Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": str(folder)}}
    kube.apply({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})


class Release:
    """`name` is also that of its namespace, Deployment and Service, and the prefix of its ClusterRoles."""

    def __init__(self, kube: Kube, name: str, image: str = "dagwright:unused", watching: int = 1) -> None:
        self.name = name
        self.kube = kube.within(name)
        self.watched = [kube.within(f"{name}-{index}") for index in range(watching)]
        repository, tag = image.rsplit(":", 1)
        self.values: dict[str, Any] = {
            "image": {"repository": repository, "tag": tag},
            "namespaces": [each.namespace for each in self.watched],
            # All releases in the cluster share the CRDs.
            "crds": {"install": False},
        }

    def prepare(self) -> None:
        self.kube.create_namespaces(self.name, *(each.namespace for each in self.watched))
        # The operator must fit the strictest level.
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.kube.patch("Namespace", self.name, {"metadata": {"labels": labels}})
        if OWN_CLUSTER:
            make_volume(self.kube, self.name, claimRef={"namespace": self.name, "name": self.name})

    @cached_property
    def _package(self) -> Path:
        """The chart as users get it."""
        self._folder = tempfile.TemporaryDirectory(prefix="dagwright-chart-")
        self.kube.helm("package", CHART, "--destination", self._folder.name)
        [package] = Path(self._folder.name).glob("*.tgz")
        return package

    def helm(self, verb: str, *options: str, check: bool = True, **values: object) -> subprocess.CompletedProcess[str]:
        values_file = json.dumps(self.values | values)
        return self.kube.helm(verb, self.name, self._package, "--values=-", *options, stdin=values_file, check=check)

    def install(self, *options: str, **values: object) -> str:
        """Installs or upgrades, waits until every replica is ready, and returns the notes."""
        printed = self.helm("upgrade", "--install", *options, check=True, **values).stdout
        self.wait_ready()
        return printed

    def uninstall(self) -> None:
        self.kube.helm("uninstall", self.name)

    def restart(self, wait: bool = True) -> None:
        for name in [pod["metadata"]["name"] for pod in self.pods()]:
            self.kube.delete("Pod", name)
            self.kube.wait_gone("Pod", name)
        if wait:
            self.wait_ready()

    def wait_ready(self, timeout: float = 180) -> None:
        def rolled_out() -> bool:
            deployment = self.kube.get("Deployment", self.name)
            status, wanted = deployment["status"], deployment["spec"]["replicas"]
            return status.get("observedGeneration") == deployment["metadata"]["generation"] and all(
                status.get(count) == wanted for count in ("replicas", "updatedReplicas", "readyReplicas")
            )

        eventually(rolled_out, lambda: f"{[pod['status'] for pod in self.pods()]}\n{self.log}", timeout, every=0.5)

    def pods(self) -> list[Object]:
        return list(self.kube.list("Pod", "app.kubernetes.io/component=operator"))

    @property
    def log(self) -> str:
        text = ""
        for pod in self.kube.list("Pod"):
            with suppress(ApiError):
                text += self.kube.logs(pod["metadata"]["name"])
        return text[-20_000:]

    def remove(self) -> None:
        """Removes all of it in whatever state it is, without Helm and without waiting."""
        for kind in _CLUSTER_KINDS:
            self.kube.delete(kind, labelSelector=f"app.kubernetes.io/instance={self.name}")
        self.kube.remove_namespace(self.name)
        for namespace in self.kube.list("Namespace"):
            if namespace["metadata"]["name"].startswith(f"{self.name}-"):
                self.kube.remove_namespace(namespace["metadata"]["name"])
        self.kube.delete("PersistentVolume", self.name)
