"""The `oidc` auth-provider: an ID token in the kubeconfig, and a refresh token to renew it with."""

import asyncio
import base64
import json
import logging
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import aiohttp
from yarl import URL

from dagwright.kube.access.credentials import Credential, basic, bearer
from dagwright.kube.access.errors import AccessError
from dagwright.kube.access.kubeconfig import AuthProvider, file_or_data, merge, update_auth_provider
from dagwright.kube.access.proxies import connection_options, proxy_for
from dagwright.kube.access.tls import Tls

_RENEW_SECONDS_EARLY = 10

log = logging.getLogger(__name__)


class Oidc:
    def __init__(self, provider: AuthProvider, file: Path, user: str) -> None:
        self._config, self._file, self._user = _config_of(provider), file, user
        self._stored = self._config
        for name in ("idp-issuer-url", "client-id"):
            if name not in self._config:
                raise AccessError(f"the oidc auth-provider needs {name}")

    def fetch(self) -> Credential:
        # kubectl may have spent the refresh token in the meantime, and stored the next.
        user = merge([self._file]).users.get(self._user)
        if user and user.auth_provider and (stored := _config_of(user.auth_provider)) != self._stored:
            self._config, self._stored = self._config | stored, stored
        if _expiry(self._config.get("id-token")) <= time.time():
            tokens = asyncio.run(self._refresh())
            self._config = self._config | tokens
            try:
                # Many providers accept a refresh token only once, so kubectl needs the new one too.
                update_auth_provider(self._file, self._user, tokens)
            except OSError as error:
                log.warning("The renewed OIDC tokens could not be saved in %s: %s", self._file, error)
        return Credential(bearer(self._config["id-token"]), expires=_expiry(self._config["id-token"]))

    async def _refresh(self) -> dict[str, str]:
        config, issuer = self._config, self._config["idp-issuer-url"].rstrip("/")
        if "refresh-token" not in config:
            raise AccessError(
                "the OIDC id-token is missing or has expired, and there is no refresh-token. Log in again"
            )
        grant = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
        client = {"client_id": config["client-id"], "client_secret": config.get("client-secret", "")}
        try:
            url = (await self._ask("GET", f"{issuer}/.well-known/openid-configuration"))["token_endpoint"]
            # OAuth has two places for a client's secret, and a provider may know only one.
            try:
                header = {"Authorization": basic(*map(quote_plus, client.values()))}
                answer = await self._ask("POST", url, data=grant, headers=header)
            except aiohttp.ClientResponseError:
                answer = await self._ask("POST", url, data=grant | {key: text for key, text in client.items() if text})
            refresh_token = answer.get("refresh_token") or config["refresh-token"]
            return {"id-token": str(answer["id_token"]), "refresh-token": str(refresh_token)}
        except aiohttp.ClientResponseError as error:
            cause = f"the answer was {error.status} {error.message}. Log in again"
        except KeyError as error:
            cause = f"the answer has no {error.args[0]}"
        except (aiohttp.ClientError, TimeoutError, ValueError, TypeError) as error:
            cause = str(error) or "no answer in time"
        raise AccessError(f"cannot renew the OIDC token at {issuer}: {cause}")

    async def _ask(self, method: str, url: str, **options: Any) -> dict[str, Any]:
        name = "idp-certificate-authority"
        data = base64.b64decode(self._config.get(f"{name}-data", ""))
        tls = Tls(data or file_or_data(name, self._config.get(name, ""), b"")).context()
        async with (
            aiohttp.ClientSession(**connection_options(proxy_for(URL(url)), ssl=tls), raise_for_status=True) as session,
            session.request(method, url, timeout=aiohttp.ClientTimeout(total=30), **options) as response,
        ):
            return dict(await response.json(content_type=None))


def _config_of(provider: AuthProvider) -> dict[str, str]:
    return {name: value for name, value in provider.config.items() if value}


def _expiry(token: str | None) -> float:
    """When to renew the token. Only the API server checks its signature."""
    if not token:
        return 0
    try:
        _, claims, _ = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0)) - _RENEW_SECONDS_EARLY
    except (ValueError, TypeError, AttributeError):
        raise AccessError("the OIDC id-token is not a JWT") from None
