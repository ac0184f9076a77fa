"""A real HTTP server and a real SMTP server that keep the notifications which they get."""

import json
import threading
import time
from email import message_from_bytes, policy
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext
from typing import Any, NamedTuple, Self

from aiosmtpd.controller import Controller

from tests.support.machine import free_port


class Post(NamedTuple):
    path: str
    headers: Message
    body: Any
    at: float


class HttpReceiver:
    """A path that ends in a status code gets that answer, and one that ends in `hang` gets none."""

    def __init__(self, host: str = "127.0.0.1", tls: SSLContext | None = None) -> None:
        posts: list[Post] = []
        closing = self._closing = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                posts.append(Post(self.path, self.headers, body, time.time()))
                if (end := self.path.rpartition("/")[2]) == "hang":
                    closing.wait()
                    return
                self.send_response_only(int(end) if end.isdecimal() else 200, f"As for {self.path}")
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        self.posts, self._server = posts, ThreadingHTTPServer((host, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.address = f"{host}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()


class SmtpReceiver:
    """It refuses recipients whose address starts with `unknown`."""

    def __init__(self, host: str = "127.0.0.1", **options: Any) -> None:
        self.mails: list[Any] = []
        self.recipients: list[list[str]] = []
        self.arrivals: list[float] = []
        self._server = Controller(self, host, free_port(), server_hostname="receiver", ready_timeout=60, **options)
        self.port = self._server.port
        self.uri = f"mailto://{host}:{self._server.port}?from=dagwright@example.com"

    async def handle_RCPT(self, server: Any, session: Any, envelope: Any, address: str, options: Any) -> str:
        if address.startswith("unknown"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        self.recipients.append(envelope.rcpt_tos)
        self.arrivals.append(time.time())
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
