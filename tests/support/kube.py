"""A small, synchronous Kubernetes client. Under emulation kubectl takes seconds to start, so tests poll with this."""

import json
import subprocess
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, Self, cast

import requests
import yaml
from kubernetes.client import Configuration
from kubernetes.config import load_kube_config

from dagwright.resources.base import API_VERSION
from tests.support.machine import DISPOSABLE_CLUSTER, eventually, program, run, unique

Object = dict[str, Any]

_GROUPS = {
    "v1": "ConfigMap Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod ResourceQuota Secret "
    "Service ServiceAccount",
    API_VERSION: "AssetUpdate Backfill Dag DagRun Notifier Pool TaskTemplate",
    "apps/v1": "Deployment",
    "networking.k8s.io/v1": "Ingress",
    "tests.dagwright.dev/v1": "Widget",
    "batch/v1": "Job",
    "coordination.k8s.io/v1": "Lease",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "authorization.k8s.io/v1": "SelfSubjectAccessReview",
    "admissionregistration.k8s.io/v1": "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "flowcontrol.apiserver.k8s.io/v1": "FlowSchema",
}
_VERSIONS = {kind: version for version, kinds in _GROUPS.items() for kind in kinds.split()}


class ApiError(Exception):
    def __init__(self, response: requests.Response) -> None:
        self.status = response.status_code
        super().__init__(f"{self.status}: {response.text}")


def condition(resource: Object, name: str) -> Object:
    """The named condition, or an empty dict."""
    conditions = resource.get("status", {}).get("conditions") or []
    return next((found for found in conditions if found["type"] == name), {})


class Kube:
    """Acts in one namespace, as one user. `within` and `as_user` give a client for another."""

    def __init__(self, kubeconfig: str) -> None:
        self.kubeconfig = kubeconfig
        self.namespace = "default"
        self._headers: dict[str, str] = {}
        self._discovered: dict[str, list[Object]] = {}
        self._config = cast(Any, Configuration())
        load_kube_config(kubeconfig, client_configuration=self._config)  # type: ignore[no-untyped-call]
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = self._config.ssl_ca_cert or True
        if self._config.cert_file:
            self._session.cert = (self._config.cert_file, self._config.key_file)
        for setting in self._config.auth_settings().values():
            self._session.headers["Authorization"] = setting["value"]

    def within(self, namespace: str) -> Self:
        other = copy(self)
        other.namespace = namespace
        return other

    def as_user(self, user: str) -> Self:
        other = copy(self)
        other._headers = {"Impersonate-User": user}
        return other

    def request(self, method: str, path: str, headers: dict[str, str] | None = None, **more: Any) -> requests.Response:
        more.setdefault("timeout", 90)
        headers = self._headers | (headers or {})
        response = self._session.request(method, self._config.host + path, headers=headers, **more)
        if not response.ok:
            raise ApiError(response)
        return response

    def path(self, kind: str, name: str = "") -> str:
        """`name` may go on to a subresource, as in `my-pod/status`."""
        version = _VERSIONS[kind]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if version not in self._discovered:
            self._discovered[version] = self.request("GET", root).json()["resources"]
        found = next(each for each in self._discovered[version] if each["kind"] == kind and "/" not in each["name"])
        scope = f"/namespaces/{self.namespace}" if found["namespaced"] else ""
        return f"{root}{scope}/{found['name']}/{name}".rstrip("/")

    def apply(self, *manifests: Object | str | Path) -> Object:
        """Server-side apply of objects, YAML text or files. `apiVersion` may be left out. Returns the last object."""
        applied: Object = {}
        for given in manifests:
            text = given.read_text() if isinstance(given, Path) else given
            for body in filter(None, yaml.safe_load_all(text) if isinstance(text, str) else [text]):
                client = self.within(body["metadata"].get("namespace", self.namespace))
                applied = client.request(
                    "PATCH",
                    client.path(body["kind"], body["metadata"]["name"]),
                    {"Content-Type": "application/apply-patch+yaml"},
                    params={"fieldManager": "tests", "force": "true"},
                    data=json.dumps(_complete(body), default=str, ensure_ascii=False).encode(),
                ).json()
        return applied

    def create(self, body: Object) -> Any:
        params = {"fieldValidation": "Strict"}
        return self.request("POST", self.path(body["kind"]), json=_complete(body), params=params).json()

    def get(self, kind: str, name: str) -> Any:
        return self.request("GET", self.path(kind, name)).json()

    def find(self, kind: str, name: str) -> Any:
        """Like `get`, but gives None for an object that does not exist."""
        return _unless_missing(lambda: self.get(kind, name))

    def list(self, kind: str, labels: str = "", fields: str = "") -> Any:
        params = {"labelSelector": labels, "fieldSelector": fields}
        return self.request("GET", self.path(kind), params=params).json()["items"]

    def patch(self, kind: str, name: str, patch: Object) -> Any:
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.request("PATCH", self.path(kind, name), headers, json=patch).json()

    def delete(self, kind: str, name: str = "", **options: object) -> None:
        """Does not wait. Without a name, deletes all, or those that `labelSelector=` matches."""
        _unless_missing(lambda: self.request("DELETE", self.path(kind, name), params=options))

    def token(self, account: str, **spec: object) -> str:
        answer = self.request("POST", self.path("ServiceAccount", f"{account}/token"), json={"spec": spec})
        return str(answer.json()["status"]["token"])

    def allow(self, account: str, group: str, plural: str, verbs: str, *names: str) -> None:
        """Makes the ServiceAccount, and gives it these verbs, on the named objects or on all."""
        name, rbac = f"{account}-{plural}", "rbac.authorization.k8s.io"
        rule = {"apiGroups": [group], "resources": [plural], "verbs": verbs.split(), "resourceNames": names}
        binding = {
            "roleRef": {"apiGroup": rbac, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self.namespace}],
        }
        self.apply(
            {"kind": "ServiceAccount", "metadata": {"name": account}},
            {"kind": "Role", "metadata": {"name": name}, "rules": [rule]},
            {"kind": "RoleBinding", "metadata": {"name": name}, **binding},
        )

    def logs(self, pod: str) -> str:
        """Empty until the kubelet has noted the container's start, which can be after its code has done much."""
        try:
            return self.request("GET", self.path("Pod", f"{pod}/log")).content.decode(errors="replace")
        except ApiError as error:
            if "is waiting to start" not in str(error):
                raise
            return ""

    def wait_for(self, kind: str, name: str, holds: Callable[[Any], object] = bool, timeout: float = 120) -> Any:
        def look() -> Any:
            found = self.find(kind, name)
            return found if found and holds(found) else None

        return eventually(look, lambda: f"{kind} {name}: {(self.find(kind, name) or {}).get('status')}", timeout)

    def wait_gone(self, kind: str, name: str, timeout: float = 120) -> None:
        eventually(lambda: not self.find(kind, name), lambda: self.find(kind, name), timeout)

    def dag(self, name: str, *tasks: Object, **spec: object) -> Object:
        return self.apply({"kind": "Dag", "metadata": {"name": name}, "spec": {"tasks": tasks, **spec}})

    def trigger(self, dag: str, name: str = "", **spec: object) -> str:
        name = name or unique(dag)
        self.create({"kind": "DagRun", "metadata": {"name": name}, "spec": {"dag": dag, **spec}})
        return name

    def finished(self, run: str, timeout: float = 180) -> Any:
        """Waits for a DagRun to end, and gives its status."""
        ends = ("Succeeded", "Failed", "Cancelled")
        return self.wait_for("DagRun", run, lambda found: found["status"].get("phase") in ends, timeout)["status"]

    def kubectl(self, *args: object, stdin: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
        where = ("--kubeconfig", self.kubeconfig, "--namespace", self.namespace)
        return run(program("kubectl"), *where, *args, stdin=stdin, check=check)

    def helm(self, *args: object, stdin: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
        where = ("--kubeconfig", self.kubeconfig, "--namespace", self.namespace)
        return run(program("helm"), *where, *args, stdin=stdin, check=check)

    def create_namespaces(self, *names: str) -> None:
        for name in names:
            self.apply({"kind": "Namespace", "metadata": {"name": name}})
        for name in names:
            # No pod is admitted before it exists.
            self.within(name).wait_for("ServiceAccount", "default")

    def remove_namespace(self, name: str) -> None:
        """Starts to delete it, with no help from an operator."""
        inside = self.within(name)
        if DISPOSABLE_CLUSTER:
            # Deleting a namespace costs the API server requests for every kind. Stopping its pods is enough.
            inside.delete("Deployment")
        else:
            self.delete("Namespace", name)
        for pod in (found["metadata"]["name"] for found in inside.list("Pod")):
            _unless_missing(lambda pod=pod: inside.patch("Pod", pod, {"metadata": {"finalizers": None}}))
            inside.delete("Pod", pod, gracePeriodSeconds=1)


def _complete(body: Object) -> Object:
    return {"apiVersion": _VERSIONS[body["kind"]], **body}


def _unless_missing(call: Callable[..., Any]) -> Any:
    try:
        return call()
    except ApiError as error:
        if error.status != 404:
            raise
        return None
