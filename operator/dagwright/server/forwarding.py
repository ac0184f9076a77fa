"""A standby replica passes the task API's requests to the leader, and holds them while there is none."""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Callable

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from dagwright.server.task_api import ROOT

_PATIENCE = 25
_FORWARDED = "X-Dagwright-Forwarded"
_PASSED_ON = ("Authorization", "Content-Type", "Retry-After", "WWW-Authenticate")


class Forwarder:
    def __init__(
        self, leads: Callable[[], bool], leader_url: Callable[[], str | None], tls: tuple[ssl.SSLContext, str] | None
    ) -> None:
        """`tls` has the authority to trust, and the name in the replicas' certificate."""
        self._leads, self._leader_url = leads, leader_url
        self._tls, self._server_name = tls or (True, None)
        timeout = aiohttp.ClientTimeout(total=40, sock_connect=2)
        self._session = aiohttp.ClientSession(timeout=timeout, connector=aiohttp.TCPConnector(limit=0))

    async def handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Every request of the task API may be repeated, so one whose leader died is simply sent again."""
        give_up = time.monotonic() + _PATIENCE
        while not self._leads() and request.path.startswith(ROOT):
            if time.monotonic() > give_up or _FORWARDED in request.headers:
                refusal = {"reason": "Unavailable", "message": "No replica leads just now. Ask again"}
                return web.json_response(refusal, status=503, headers={"Retry-After": "1"})
            if leader := self._leader_url():
                with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                    if (response := await self._forward(request, leader)).status != 503:
                        return response
            await asyncio.sleep(0.1)
        return await handler(request)

    async def close(self) -> None:
        await self._session.close()

    async def _forward(self, request: web.Request, leader: str) -> web.Response:
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers} | {_FORWARDED: "1"}
        async with self._session.request(
            request.method,
            URL(leader + request.raw_path, encoded=True),
            data=await request.read(),
            headers=headers,
            ssl=self._tls,
            server_hostname=self._server_name,
            allow_redirects=False,
        ) as response:
            headers = {name: response.headers[name] for name in _PASSED_ON if name in response.headers}
            return web.Response(status=response.status, body=await response.read(), headers=headers)
