"""A namespace behind `dagwright server`, which needs only its address and a token."""

import asyncio
import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from dagwright.api.access import ListNamespaces
from dagwright.api.errors import ERRORS, ForbiddenError, RefusedError, UnauthenticatedError, UnavailableError
from dagwright.api.operation import Answer, Operation
from dagwright.client.answers import parse_answer, refusal_in
from dagwright.client.base import Connection

TOKEN_VARIABLE = "DAGWRIGHT_TOKEN"
TOKEN_FILE_VARIABLE = "DAGWRIGHT_TOKEN_FILE"
CA_VARIABLE = "DAGWRIGHT_SERVER_CA"
# An action waits 30 s for the operator's answer, and perhaps as long for that to an earlier one.
_SECONDS = 90
_RETRIES_WHEN_LIMITED = 10

Token = Callable[[], str]
"""Called for each request, so that a token can be renewed."""


class ServerClient(Connection):
    def __init__(self, session: aiohttp.ClientSession, url: str, token: Token, namespace: str) -> None:
        self._session, self._url, self._token, self.namespace = session, url, token, namespace

    @classmethod
    async def connect(
        cls, url: str, token: Token | None = None, namespace: str | None = None, ca_file: str | None = None
    ) -> Self:
        """Without a namespace it takes the only one that the user may see, or else `default`."""
        address = parse_server_url(url)
        ca_file = ca_file or os.environ.get(CA_VARIABLE) or None
        try:
            connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ca_file) if ca_file else True)
        except OSError as error:
            raise RefusedError(f"{ca_file} holds no certificate to trust: {error}") from None
        proxy = None if proxy_bypass(address.host or "") else getproxies().get(address.scheme)
        session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), proxy=proxy)
        client = cls(session, str(address).rstrip("/"), token or token_from_environment, namespace or "")
        try:
            client.namespace = namespace or await client._default_namespace()
        except BaseException:
            await client.close()
            raise
        return client

    def within(self, namespace: str) -> Self:
        return type(self)(self._session, self._url, self._token, namespace)

    async def close(self) -> None:
        await self._session.close()

    async def call(self, operation: Operation[Answer]) -> Answer:
        url = URL(self._url + operation.target(self.namespace), encoded=True)
        timeout = aiohttp.ClientTimeout(_SECONDS + getattr(operation, "timeout", 0), sock_connect=10)
        for _ in range(_RETRIES_WHEN_LIMITED):
            headers = {"Authorization": f"Bearer {_checked(self._token())}"}
            try:
                async with self._session.request(
                    operation.method,
                    url,
                    json=operation.body(),
                    headers=headers,
                    timeout=timeout,
                    allow_redirects=False,
                ) as response:
                    if response.status < 300:
                        return parse_answer(operation, await response.read())
                    refusal = await refusal_in(response)
            except aiohttp.ClientConnectorCertificateError as error:
                cause = f"{error.certificate_error}. Name its authority's certificate in {CA_VARIABLE}"
                raise UnavailableError(f"{self._url} is not trusted: {cause}") from None
            except (aiohttp.ClientError, TimeoutError) as error:
                raise UnavailableError(f"{self._url} does not answer: {str(error) or 'timed out'}") from None
            if response.status != 429:
                break
            await asyncio.sleep(1)  # Nothing was carried out.
        if refusal.reason in ERRORS:
            raise ERRORS[refusal.reason](refusal.message)
        raise UnavailableError(f"{self._url} answered {refusal.message}. Check that it is a Dagwright server's address")

    async def _default_namespace(self) -> str:
        found = (await self.call(ListNamespaces())).namespaces
        if len(found) == 1:
            return found[0]
        if "default" in found:
            return "default"
        if not found:
            raise ForbiddenError("You may see no namespace. Ask for one of the chart's roles, or name the namespace")
        raise RefusedError(f"Name the namespace: one of {', '.join(found[:20])}")


def parse_server_url(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and not (url.user or url.query_string or url.fragment):
            return url
    raise RefusedError("The server's address must look like https://dagwright.example.com")


def token_from_environment() -> str:
    if file := os.environ.get(TOKEN_FILE_VARIABLE):
        try:
            return Path(file).read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UnauthenticatedError(f"{TOKEN_FILE_VARIABLE} cannot be read: {error}") from None
    return os.environ.get(TOKEN_VARIABLE, "")


def _checked(token: str) -> str:
    if not (token := token.strip()):
        raise UnauthenticatedError(f"The server needs a token. Set {TOKEN_VARIABLE} or {TOKEN_FILE_VARIABLE}")
    if not (token.isascii() and token.isprintable()):
        raise UnauthenticatedError("The token has a line break or another character that no token has")
    return token
