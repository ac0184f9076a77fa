"""A standby replica passes the task API's requests to the leader, and holds them while there is none.

Every request of the task API may be repeated, so one whose leader died or froze is sent again to the next.
"""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from dagwright.core.failures import TaskError
from dagwright.resources.settings import MIB, Limits
from dagwright.server.bodies import chunks_of
from dagwright.server.refusals import refusal
from dagwright.server.task_api import ROOT

_HOLD_SECONDS = 25
# Bodies are buffered before any token is checked, so their total size is limited to this many of the largest.
_BODIES_HELD = 32
_NO_LEADER = TaskError("Unavailable", "No replica leads just now. Ask again")
_FORWARDED = "X-Dagwright-Forwarded"
_COPIED = ("Authorization", "Content-Type", "Retry-After", "WWW-Authenticate")


class PeerTls(NamedTuple):
    context: Callable[[], Awaitable[ssl.SSLContext]]
    server_name: str
    """The name in every replica's certificate."""


class Forwarder:
    def __init__(
        self,
        leads: Callable[[], bool],
        leader_url: Callable[[], str | None],
        own_url: str,
        limits: Limits,
        tls: PeerTls | None,
    ) -> None:
        """`leader_url` gives None unless another replica leads."""
        self._leads, self._leader_url, self._own_url = leads, leader_url, own_url
        self._largest, self._held = limits.value_bytes + MIB, 0
        self._tls = tls
        timeout = aiohttp.ClientTimeout(total=40, sock_connect=2)
        self._session = aiohttp.ClientSession(timeout=timeout, connector=aiohttp.TCPConnector(limit=0))

    async def handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        give_up = time.monotonic() + _HOLD_SECONDS
        while not self._leads() and request.path.startswith(ROOT):
            if time.monotonic() > give_up or _FORWARDED in request.headers:
                return refusal(_NO_LEADER)
            if self._leader_url():
                return await self._forward(request, give_up)
            await asyncio.sleep(0.1)
        return await handler(request)

    async def close(self) -> None:
        await self._session.close()

    def _leader(self) -> str | None:
        # A body can be read only once, so a replica that has taken over since sends the request to itself.
        return self._own_url if self._leads() else self._leader_url()

    async def _forward(self, request: web.Request, give_up: float) -> web.Response:
        body = bytearray()
        try:
            async with asyncio.timeout(_HOLD_SECONDS):
                async for chunk in chunks_of(request, self._largest):
                    if self._held + len(chunk) > _BODIES_HELD * self._largest:
                        raise TaskError("Unavailable", "This replica holds too many requests. Ask again")
                    body += chunk
                    self._held += len(chunk)
            while time.monotonic() < give_up:
                leader = self._leader()
                if leader and (response := await self._ask_while_leading(leader, request, body)) is not None:
                    return response
                await asyncio.sleep(0.1)
            return refusal(_NO_LEADER)
        except TimeoutError:
            return refusal(TaskError("Unavailable", "The body did not arrive in time. Ask again"))
        except TaskError as error:
            return refusal(error)
        finally:
            self._held -= len(body)

    async def _ask_while_leading(self, leader: str, request: web.Request, body: bytearray) -> web.Response | None:
        asking = asyncio.create_task(self._ask(leader, request, body))
        try:
            while not asking.done() and self._leader() == leader:
                await asyncio.wait([asking], timeout=0.5)
            return asking.result() if asking.done() else None
        finally:
            asking.cancel()

    async def _ask(self, leader: str, request: web.Request, body: bytearray) -> web.Response | None:
        headers = {name: request.headers[name] for name in _COPIED if name in request.headers} | {_FORWARDED: "1"}
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with self._session.request(
                request.method,
                # Not `raw_path`, which holds a host too if the request line had one.
                URL(leader + request.rel_url.raw_path_qs, encoded=True),
                data=body,
                headers=headers,
                ssl=await self._tls.context() if self._tls else True,
                server_hostname=self._tls.server_name if self._tls and leader.startswith("https:") else None,
                allow_redirects=False,
            ) as response:
                if response.status != 503:
                    headers = {name: response.headers[name] for name in _COPIED if name in response.headers}
                    return web.Response(status=response.status, body=await response.read(), headers=headers)
        return None
