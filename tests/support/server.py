"""`dagwright server` as a process, and the roles of those who use it."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

import requests

from dagwright.resources.base import GROUP
from tests.support.kube import Kube
from tests.support.machine import HOST_IP, eventually, free_port

_PLURALS = "dags", "dagruns", "backfills", "pools", "notifiers", "assetupdates", "tasktemplates"


class Server:
    def __init__(self, folder: Path, *options: str, port: int | None = None, **env: str) -> None:
        port = port or free_port()
        self.url, self._log = f"http://{HOST_IP}:{port}", folder / f"server-{port}.log"
        self._command = [sys.executable, "-m", "dagwright", "server", f"--listen={HOST_IP}:{port}", *options]
        self._env = os.environ | env

    @property
    def log(self) -> str:
        return self._log.read_text()

    def __enter__(self) -> Self:
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, env=self._env, stdout=log, stderr=log)
        eventually(lambda: self.process.poll() is not None or is_alive(self.url), lambda: self.log)
        assert self.process.returncode is None, self.log
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        print(self.log[-20_000:])


def is_alive(url: str) -> bool:
    with suppress(requests.RequestException):
        return requests.get(f"{url}/healthz", timeout=5).ok
    return False


def can(user: Kube, verb: str, resource: str, name: str = "") -> bool:
    resource, _, subresource = resource.partition("/")
    resource, _, group = resource.partition(".")
    group = GROUP if resource in _PLURALS else group
    asked = {"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name}
    review = {"kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": asked | {"namespace": user.namespace}}}
    return bool(user.create(review)["status"]["allowed"])


def bind(kube: Kube, role: str, name: str, kind: str = "User") -> None:
    """The RoleBinding has the subject's name."""
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    subjects = [{"kind": kind, "name": name}]
    kube.apply({"kind": "RoleBinding", "metadata": {"name": name}, "roleRef": reference, "subjects": subjects})


def token_with_role(kube: Kube, role: str, account: str) -> str:
    """Of a new ServiceAccount, and good only for the server."""
    kube.apply({"kind": "ServiceAccount", "metadata": {"name": account}})
    bind(kube, role, account, "ServiceAccount")
    return kube.token(account, audiences=["dagwright-server"])
