"""`dagwright server`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import uvloop
from yarl import URL

from dagwright.api.errors import RefusedError
from dagwright.app.team_server import Options, serve
from dagwright.cli.daemons import FILE, FOLDER, log_as_json, option, parse_listen
from dagwright.cli.errors import BadInputError, UnreachableError
from dagwright.client.server import parse_server_url
from dagwright.core.failures import FatalError
from dagwright.gateway.settings import OidcSettings
from dagwright.kube.api import ApiError
from dagwright.resources.values import parse_duration

_SHORTEST_KEY = 32
_OIDC = OidcSettings()


@click.command()
@option("listen", default="127.0.0.1:8000", metavar="[HOST]:PORT", help="Where to serve.")
@option("namespace", multiple=True, metavar="NS", help="A namespace to serve. By default, all.")
@option("url", metavar="URL", help="Where people reach it. With https, cookies are sent only over TLS.")
@option("tls-dir", type=FOLDER, help="Serve TLS, with the tls.crt and tls.key of this folder.")
@option("proxies", type=click.IntRange(0), default=0, metavar="N", help="How many proxies add to X-Forwarded-For.")
@option("requests-per-second", type=click.IntRange(1), default=100, metavar="N", help="For each user.")
@option("session-key-file", type=FILE, help="Encrypts sessions. Without it they end with this process.")
@option("session-lifetime", default="12h", metavar="DURATION", help="When people must sign in again.")
@option("oidc-issuer", metavar="URL", help="The provider. The client's secret is in DAGWRIGHT_OIDC_CLIENT_SECRET.")
@option("oidc-client-id", metavar="ID", help="The client, whose redirect URI is URL/auth/callback.")
@option("oidc-scopes", default=" ".join(_OIDC.scopes), metavar="SCOPES", help="What to ask the provider for.")
@option("oidc-username-claim", default=_OIDC.username_claim, metavar="CLAIM", help="The user's name for RBAC.")
@option("oidc-username-prefix", metavar="TEXT", help="Put before that name.")
@option("oidc-groups-claim", default=_OIDC.groups_claim, metavar="CLAIM", help="The user's groups.")
@option("oidc-groups-prefix", metavar="TEXT", help="Put before each group.")
@option("oidc-ca", type=FILE, help="The authority of the provider's certificate, if it is not a public one.")
@option("operator-url", metavar="URL", help="In a pod, the operator's Service. By default, as other commands ask.")
@option("operator-ca", type=FILE, help="The authority of that Service's certificate.")
def server(
    listen: str,
    namespace: tuple[str, ...],
    url: str | None,
    session_key_file: Path | None,
    session_lifetime: str,
    **rest: Any,
) -> None:
    """Serve the pages, the REST API and webhooks to a team. Kubernetes RBAC decides what each user may do.

    Each option can also be set in the environment, such as DAGWRIGHT_OIDC_ISSUER.
    """
    host, port = parse_listen(listen)
    given = {name: value for name in OidcSettings.model_fields if (value := rest.pop(f"oidc_{name}"))}
    given["scopes"] = list(dict.fromkeys(["openid", *given.get("scopes", "").replace(",", " ").split()]))
    oidc = OidcSettings.model_validate(given, by_name=True)
    if oidc.issuer or oidc.client_id:
        if not (oidc.issuer and oidc.client_id and url):
            raise BadInputError("Signing in by OIDC needs --oidc-issuer, --oidc-client-id and --url")
        if not find_spec("authlib"):
            raise BadInputError("Signing in by OIDC needs Authlib. Install Dagwright with its extra, `oidc`")
    if session_key_file:
        rest["session_key"] = session_key_file.read_bytes().strip()
        if len(rest["session_key"]) < _SHORTEST_KEY:
            raise BadInputError(f"--session-key-file needs {_SHORTEST_KEY} bytes, as from `openssl rand -base64 32`")
    try:
        lifetime = parse_duration(session_lifetime)
    except ValueError as error:
        raise BadInputError(f"--session-lifetime: {error}") from None
    secret = os.environ.get("DAGWRIGHT_OIDC_CLIENT_SECRET", "").strip() or None
    options = Options(namespace, _url(url), session_lifetime=lifetime, oidc=oidc, oidc_client_secret=secret, **rest)
    log_as_json()
    try:
        uvloop.run(serve(host.strip("[]") or None, port, options))
    except FatalError as error:
        raise click.ClickException(str(error)) from None
    except ApiError as error:
        raise UnreachableError(error.message) from None
    except OSError as error:
        raise BadInputError(f"--listen {listen}: {error.strerror}") from None


def _url(text: str | None) -> URL | None:
    try:
        return parse_server_url(text) if text else None
    except RefusedError as error:
        raise BadInputError(f"--url: {error}") from None
