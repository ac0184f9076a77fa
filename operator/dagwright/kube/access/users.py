"""Turns a kubeconfig's user into credentials and impersonation headers."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from dagwright.kube.access.credentials import Credential, Credentials, basic, bearer
from dagwright.kube.access.errors import AccessError
from dagwright.kube.access.exec_plugin import ExecPlugin
from dagwright.kube.access.kubeconfig import Cluster, Kubeconfig, User, file_or_data
from dagwright.kube.access.oidc import Oidc

# Tokens and certificates in files are rotated, as is a ServiceAccount's token.
_READ_AGAIN_SECONDS = 60


def credentials_of(kubeconfig: Kubeconfig, name: str, cluster: Cluster) -> Credentials:
    """A token, password or certificate in the kubeconfig comes before a plugin."""
    if (user := kubeconfig.users.get(name)) is None:
        raise AccessError(f'there is no user "{name}"' if name else "the context names no user")
    has_token, has_password = bool(user.token or user.token_file), bool(user.username)
    if has_token and has_password:
        raise AccessError(f'the user "{name}" has both a token and a username. Remove one')
    if user.exec and user.auth_provider:
        raise AccessError(f'the user "{name}" has both exec and auth-provider. Remove one')
    plugin, stated = ExecPlugin(user.exec, cluster) if user.exec else None, StatedCredential(user)
    if user.auth_provider:
        if user.auth_provider.name != "oidc":
            raise AccessError(f'kubectl has dropped the auth-provider "{user.auth_provider.name}". Use an exec plugin')
        oidc = Oidc(user.auth_provider, kubeconfig.user_files[name], name)
        if not (has_token or has_password):
            return Credentials(_with_certificate(oidc.fetch, stated))
    if has_token or has_password or user.client_certificate or user.client_certificate_data:
        return Credentials(stated.fetch)
    if plugin:
        return Credentials(plugin.fetch)
    raise AccessError(f'the user "{name}" has no credentials')


def impersonation_of(user: User) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [("Impersonate-Extra-" + quote(key, safe="!#$&'*+^`|"), value) for value in values or ()]
    if user.as_user:
        headers.insert(0, ("Impersonate-User", user.as_user))
    elif headers:
        raise AccessError("as-uid, as-groups and as-user-extra need `as`, the user to impersonate")
    if any(character < " " or character == "\x7f" for _, value in headers for character in value):
        raise AccessError("a name to impersonate has a line break or another control character in it")
    return tuple(headers)


class StatedCredential:
    """The token, password and certificate that a kubeconfig holds itself, or names the files of."""

    def __init__(self, user: User) -> None:
        self._user, self._token = user, user.token

    def fetch(self) -> Credential:
        user = self._user
        if user.token_file:
            self._read_token(Path(user.token_file))
        authorization = basic(user.username, user.password) if user.username else bearer(self._token)
        return Credential(authorization, self.certificate(), time.time() + _READ_AGAIN_SECONDS)

    def certificate(self) -> bytes:
        user = self._user
        if not (
            certificate := file_or_data("client-certificate", user.client_certificate, user.client_certificate_data)
        ):
            if user.client_certificate:
                raise AccessError(f"the client-certificate {user.client_certificate} is empty")
            return b""
        if not (key := file_or_data("client-key", user.client_key, user.client_key_data)):
            raise AccessError("the client certificate needs a client-key")
        return certificate + b"\n" + key

    def _read_token(self, file: Path) -> None:
        """While the file is missing or empty, the last known token serves."""
        try:
            self._token = file.read_text(errors="replace").strip() or self._token
            problem = "it is empty"
        except OSError as error:
            problem = str(error.strerror)
        if not self._token:
            raise AccessError(f"cannot read the tokenFile {file}: {problem}")


def _with_certificate(fetch: Callable[[], Credential], stated: StatedCredential) -> Callable[[], Credential]:
    return lambda: replace(fetch(), certificate=stated.certificate())
