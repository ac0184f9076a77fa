"""Serves TLS and plain HTTP on one port, by the first byte that a client sends.

The Python runtime uses TLS, while a script's `wget` cannot be told whom to trust. With one port for both, `$DAG_API`
and users' network policies need to name only that one.
"""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from tempfile import NamedTemporaryFile

_TLS_HANDSHAKE = b"\x16"
_FIRST_BYTE_SECONDS = 60


def server_context(pem: str) -> ssl.SSLContext:
    """`pem` has the key and its certificate chain."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0  # No pod resumes a session.
    with NamedTemporaryFile("w") as file:  # OpenSSL reads a key only from a file.
        file.write(pem)
        file.flush()
        context.load_cert_chain(file.name)
    return context


class Listener:
    def __init__(
        self, serve: Callable[[], asyncio.Protocol], tls: Callable[[], Awaitable[ssl.SSLContext]] | None, plain: bool
    ) -> None:
        """`tls` may wait until there is a certificate. Without `plain`, only TLS is served."""
        self._serve, self._tls, self._plain = serve, tls, plain
        self._loop = asyncio.get_running_loop()
        self._servers: list[asyncio.Server] = []
        self._arriving: set[asyncio.Task[None]] = set()

    async def listen(self, host: str | None, port: int) -> None:
        accept = (lambda: _Accepted(self._take)) if self._tls else self._serve
        self._servers.append(await self._loop.create_server(accept, host, port, backlog=1024))

    def close(self) -> None:
        for server in self._servers:
            server.close()
        for task in self._arriving:
            task.cancel()

    def _take(self, connection: socket.socket) -> None:
        self._arriving.add(task := self._loop.create_task(self._hand_over(connection)))
        task.add_done_callback(self._arriving.discard)

    async def _hand_over(self, connection: socket.socket) -> None:
        with suppress(OSError), connection:
            async with asyncio.timeout(_FIRST_BYTE_SECONDS):
                is_tls = not self._plain or await self._first_byte(connection) == _TLS_HANDSHAKE
                context = await self._tls() if is_tls and self._tls else None
            await self._loop.connect_accepted_socket(self._serve, connection.dup(), ssl=context)

    async def _first_byte(self, connection: socket.socket) -> bytes:
        """Leaves it to be read again."""
        readable = asyncio.Event()
        self._loop.add_reader(connection, readable.set)
        try:
            await readable.wait()
        finally:
            self._loop.remove_reader(connection)
        return connection.recv(1, socket.MSG_PEEK)


class _Accepted(asyncio.Protocol):
    """Takes a new connection away from its transport, before that has read from it."""

    def __init__(self, take: Callable[[socket.socket], None]) -> None:
        self._take = take

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        try:
            self._take(transport.get_extra_info("socket").dup())
        finally:
            transport.close()
