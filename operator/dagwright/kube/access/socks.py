"""Connections through a SOCKS5 proxy, such as that of `ssh -D`."""

from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL


class SocksConnector(ProxyConnector):
    """The proxy resolves the server's name. Failures are aiohttp's own errors, which callers know to retry."""

    def __init__(self, proxy: URL, **options: Any) -> None:
        login: dict[str, Any] = {"username": proxy.user, "password": proxy.password}
        super().__init__(proxy.host or "", proxy.explicit_port or 1080, rdns=True, **login, **options)

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        try:
            return await super().connect(*arguments, **options)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError, EOFError) as error:
            raise aiohttp.ClientConnectionError(str(error)) from error
