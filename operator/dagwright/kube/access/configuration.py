"""Chooses the server, the user and the default namespace: from the kubeconfig, or else from the pod."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from yarl import URL

from dagwright.kube.access.credentials import Credentials
from dagwright.kube.access.errors import AccessError
from dagwright.kube.access.kubeconfig import Cluster, Context, User, file_or_data, kubeconfig_files, merge
from dagwright.kube.access.proxies import proxy_for
from dagwright.kube.access.tls import Tls
from dagwright.kube.access.users import StatedCredential, credentials_of, impersonation_of
from dagwright.resources.problems import suggestion

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class Configuration:
    host: str
    """The API server's URL, which may have a path."""
    proxy: URL | None = None
    tls: Tls | None = None
    credentials: Credentials = field(default_factory=Credentials)
    impersonation: tuple[tuple[str, str], ...] = ()
    in_cluster: bool = False
    """Whether this is the pod's own cluster and ServiceAccount."""


def in_pod() -> bool:
    has_address = all(os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    return has_address and os.path.isfile(_SERVICE_ACCOUNT / "token")  # noqa: PTH113  (pathlib's may raise)


def load(context_name: str | None = None) -> tuple[Configuration, str]:
    """Gives the configuration and the default namespace."""
    kubeconfig = merge(files := kubeconfig_files())
    name = context_name or kubeconfig.current_context
    if name and name not in kubeconfig.contexts:
        raise AccessError(f'there is no context "{name}" in {_listed(files)}.{suggestion(name, kubeconfig.contexts)}')
    context = kubeconfig.contexts.get(name, Context())
    cluster, user = kubeconfig.clusters.get(context.cluster, Cluster()), kubeconfig.users.get(context.user, User())
    namespace = context.namespace or (_pod_namespace() if in_pod() else "") or "default"
    impersonation = impersonation_of(user)

    # A kubeconfig that asks for a proxy or for another user is never replaced by the ServiceAccount.
    if in_pod() and not (cluster.server or cluster.proxy_url or impersonation):
        return _in_cluster(), namespace
    # Without either, kubectl tries localhost:8080, where no API server has listened since Kubernetes 1.20.
    if not (address := cluster.server or os.environ.get("KUBERNETES_MASTER")):
        if name:
            raise AccessError(f'the context "{name}" names the cluster "{context.cluster}", which has no server')
        raise AccessError(f"there is no current-context in {_listed(files)}. Set KUBECONFIG, or give --context")
    server = _server_url(address)
    host, proxy = str(server).rstrip("/"), proxy_for(server, cluster.proxy_url)
    if server.scheme == "http":  # Credentials are never sent in the clear.
        return Configuration(host, proxy, impersonation=impersonation), namespace
    authority = file_or_data("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    tls = Tls(authority, cluster.tls_server_name, cluster.insecure_skip_tls_verify)
    return Configuration(host, proxy, tls, credentials_of(kubeconfig, context.user, cluster), impersonation), namespace


def _listed(files: list[Path]) -> str:
    return " or ".join(map(str, files))


def _server_url(address: str) -> URL:
    with suppress(ValueError):
        url = URL(address if "://" in address else f"http://{address}")
        if url.scheme in ("http", "https") and url.host:
            return url.with_query(None).with_fragment(None)
    raise AccessError(f'the server "{address}" is not an http or https URL')


def _pod_namespace() -> str:
    with suppress(OSError):
        return os.environ.get("POD_NAMESPACE") or (_SERVICE_ACCOUNT / "namespace").read_text().strip()
    return ""


def _in_cluster() -> Configuration:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = _server_url(f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}")
    authority = _SERVICE_ACCOUNT / "ca.crt"
    tls = Tls(file_or_data("certificate-authority", str(authority), b"") if authority.exists() else b"")
    user = User.model_construct(token_file=str(_SERVICE_ACCOUNT / "token"))
    return Configuration(
        str(server), proxy_for(server), tls, Credentials(StatedCredential(user).fetch), in_cluster=True
    )
