"""A TCP proxy between one operator and the API server, on which a test causes the faults of a network.

It holds no credential: the operator's own token passes through. It ends TLS itself, so that it can tell watches.
"""

import asyncio
import base64
import re
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

import trustme


@dataclass(eq=False)
class Link:
    near: asyncio.StreamWriter
    watch: bytes = b""
    """The request line, while the connection carries a watch."""
    stalled: bool = False
    heard: bytearray = field(default_factory=bytearray)


class ApiProxy:
    def __init__(self, server: str, authority: str) -> None:
        self._server = urlsplit(server)
        self._tls = ssl.create_default_context(cafile=authority)
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._links: list[Link] = []
        self._watches: list[tuple[bytes, bytearray]] = []
        self._away = False
        self._expiring = False

    def __enter__(self) -> Self:
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        self._listener = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls))
        self.cluster = {
            "server": f"https://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}",
            "certificate-authority-data": base64.b64encode(authority.cert_pem.bytes()).decode(),
        }
        """Its entry in a kubeconfig."""
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        async def close() -> None:
            self._listener.close()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            await asyncio.gather(*tasks, return_exceptions=True)

        self.cut()
        asyncio.run_coroutine_threadsafe(close(), self._loop).result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self) -> None:
        """Drops every connection, and each new one until `mend`."""
        self._away = True
        for link in self._links:
            self._loop.call_soon_threadsafe(link.near.transport.abort)

    def mend(self) -> None:
        self._away = self._expiring = False

    def stall_watches(self) -> None:
        """Those that are open stay open, and never deliver anything again."""
        for link in self._links:
            link.stalled = bool(link.watch)

    def expire_watches(self) -> None:
        """Until `mend`, each watch resumes from a version so old that the API server answers 410."""
        self._expiring = True
        for link in self._links:
            if link.watch:
                self._loop.call_soon_threadsafe(link.near.transport.abort)

    def watches(self, plural: str) -> list[bytes]:
        """What each watch of that kind has delivered so far."""
        return [bytes(heard) for request, heard in self._watches if f"/{plural}?".encode() in request]

    async def _serve(self, from_near: asyncio.StreamReader, near: asyncio.StreamWriter) -> None:
        self._links.append(link := Link(near))
        if self._away:
            near.transport.abort()
            return
        from_far, far = await asyncio.open_connection(self._server.hostname, self._server.port, ssl=self._tls)

        async def ask() -> None:
            with suppress(OSError):
                while data := await from_near.read(2**16):
                    if line := re.match(rb"[A-Z]+ /\S* HTTP/1.1\r\n", data):
                        link.watch, link.heard = line[0] if b"watch=true" in line[0] else b"", bytearray()
                        self._watches.append((link.watch, link.heard))
                    if link.watch and self._expiring:
                        data = re.sub(rb"resourceVersion=\d+", b"resourceVersion=1", data)
                    far.write(data)
            far.transport.abort()

        async def answer() -> None:
            with suppress(OSError):
                while data := await from_far.read(2**16):
                    if not link.stalled:
                        link.heard += data if link.watch else b""
                        near.write(data)
            if not link.stalled:
                near.close()

        await asyncio.gather(ask(), answer())
        near.close()
