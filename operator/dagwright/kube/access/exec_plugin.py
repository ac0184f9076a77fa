"""Runs a kubeconfig's `exec` plugin, such as `aws eks get-token`, and reads the credential that it prints."""

import base64
import json
import math
import os
import shutil
import subprocess
from typing import Any, Literal

from pydantic import AwareDatetime, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from dagwright.kube.access.credentials import Credential, bearer
from dagwright.kube.access.errors import AccessError
from dagwright.kube.access.kubeconfig import Cluster, Exec, Section, file_or_data, first_problem

_V1, _V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class _Status(Section):
    model_config = ConfigDict(alias_generator=to_camel)

    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: AwareDatetime | None = None


class _Answer(Section):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: str
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: _Status


class ExecPlugin:
    def __init__(self, config: Exec, cluster: Cluster) -> None:
        self._config, self._cluster = config, cluster
        self._mode = config.interactive_mode or ("IfAvailable" if config.api_version == _V1BETA1 else "")
        if not config.command:
            raise AccessError("exec.command is required")
        if config.api_version not in (_V1, _V1BETA1):
            raise AccessError(f"exec.apiVersion must be {_V1} or {_V1BETA1}")
        if self._mode not in ("Never", "IfAvailable", "Always"):
            raise AccessError("exec.interactiveMode must be Never, IfAvailable or Always")
        if not all(variable.name for variable in config.env):
            raise AccessError("each entry of exec.env needs a name")

    def fetch(self) -> Credential:
        try:
            answer = _Answer.model_validate(json.loads(self._run()))
        except ValidationError as error:
            raise self._error(f"printed no ExecCredential: {first_problem(error)}") from None
        except ValueError:
            raise self._error("printed no JSON") from None
        status = answer.status
        if answer.api_version != self._config.api_version:
            raise self._error(f"answered with {answer.api_version}, but exec.apiVersion is {self._config.api_version}")
        if bool(status.client_certificate_data) != bool(status.client_key_data):
            raise self._error("gave only one of a certificate and its key")
        if not (status.token or status.client_key_data):
            raise self._error("gave neither a token nor a certificate")
        return Credential(
            bearer(status.token),
            f"{status.client_certificate_data}\n{status.client_key_data}".strip().encode(),
            status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf,
        )

    def _run(self) -> bytes:
        """The plugin shares standard error, where it prompts, and gets standard input only if that is a terminal."""
        config, interactive = self._config, self._mode != "Never" and os.isatty(0)
        if self._mode == "Always" and not interactive:
            raise self._error("has `interactiveMode: Always`, and standard input is not a terminal")
        # Looked up here, since `exec.env` may set a PATH that is only meant for the plugin's own children.
        if not (program := shutil.which(config.command)):
            hint = "".join(each for each in config.install_hint if each.isprintable() or each in "\n\t")
            raise self._error(f"is not installed, or not executable\n\n{hint}".strip())
        spec = {"interactive": interactive} | ({"cluster": self._cluster_info()} if config.provide_cluster_info else {})
        request = json.dumps({"kind": "ExecCredential", "apiVersion": config.api_version, "spec": spec})
        env = os.environ | {each.name: each.value for each in config.env} | {"KUBERNETES_EXEC_INFO": request}
        try:
            done = subprocess.run(
                [program, *config.args],
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                env=env,
            )
        except (OSError, ValueError) as error:
            raise self._error(f"cannot be started: {error}") from None
        if done.returncode:
            raise self._error(f"failed with exit code {done.returncode}")
        return done.stdout

    def _cluster_info(self) -> dict[str, Any]:
        cluster = self._cluster
        authority = file_or_data(
            "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
        )
        fields = {
            "server": cluster.server,
            "tls-server-name": cluster.tls_server_name,
            "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
            "certificate-authority-data": base64.b64encode(authority).decode(),
            "proxy-url": cluster.proxy_url,
            "disable-compression": cluster.disable_compression,
        }
        config = next((each.extension for each in cluster.extensions if each.name == _CLUSTER_EXTENSION), None)
        return {name: value for name, value in fields.items() if value} | {"config": config}

    def _error(self, what: str) -> AccessError:
        return AccessError(f"the credential plugin {self._config.command} {what}")
