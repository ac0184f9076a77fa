"""A user's files and environment, as a test of kubeconfigs sets them up."""

import json
import os

import yaml

from tests.kube.servers import base64_of

V1 = "client.authentication.k8s.io/v1"
# Notes what it was given, asks for a token if it may, and prints the file `answer` beside it.
_PLUGIN = """#!/bin/sh
here=${0%/*}
printf '{"info": %s, "args": "%s", "env": "%s"}' "$KUBERNETES_EXEC_INFO" "$*" "$GIVEN" >"$here/called"
echo >>"$here/calls"
echo "Your code?" >&2
read -r typed
/bin/sed "s/TYPED/typed-$typed/" "$here/answer"
exit ${FAIL:-0}
"""


class Home:
    def __init__(self, folder, servers):
        self.folder, self.servers = folder, servers
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"]}
        self.options, self.typed, self.is_pod = [], None, False
        self.authority = servers.authority.cert_pem.bytes()

    def write(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = yaml.safe_dump(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def cluster(self, server="a", **fields):
        trust = {"certificate-authority-data": base64_of(self.authority)}
        return {"server": server if ":" in server else self.servers.url(server)} | trust | dashed(fields)

    def config(self, user, cluster=None, name="x", **context):
        return {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
            "clusters": [{"name": name, "cluster": cluster or self.cluster()}],
            "users": [{"name": name, "user": user}],
        }

    def use(self, user, cluster=None, **context):
        """Writes the only kubeconfig, in another folder than the working one."""
        self.env["KUBECONFIG"] = self.write("conf/config", self.config(user, cluster, **context))

    def plugin(self, status, version=V1, **fields):
        """A user with an exec plugin that answers with this status."""
        os.chmod(self.write("conf/bin/plugin", _PLUGIN), 0o755)  # noqa: PTH101
        self.answer(status, version)
        return {"exec": {"apiVersion": version, "command": "bin/plugin", "interactiveMode": "Never"} | fields}

    def answer(self, status, version=V1):
        self.write("conf/bin/answer", json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    def certificate_status(self, user):
        certificate, key = self.servers.certificate(user)
        return {"clientCertificateData": certificate.decode(), "clientKeyData": key.decode()}

    def oidc(self, **config):
        provider = {"idp-issuer-url": self.servers.url("b"), "client-id": "cli", "client-secret": "secret"}
        provider["idp-certificate-authority-data"] = base64_of(self.authority)
        return {"auth-provider": {"name": "oidc", "config": provider | dashed(config)}}

    def in_pod(self):
        """The pod's own API server is `b`."""
        host, port = self.servers.url("b").removeprefix("https://").rsplit(":", 1)
        self.env |= {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
        for name, content in {"token": "pod", "namespace": "of-pod\n", "ca.crt": self.authority}.items():
            self.write(f"run/secrets/kubernetes.io/serviceaccount/{name}", content)
        self.is_pod = True


def dashed(fields):
    return {name.replace("_", "-"): value for name, value in fields.items()}
