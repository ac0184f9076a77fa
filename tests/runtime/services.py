"""A small HTTP service for pods to call. It records what it is sent, and can keep a caller waiting."""

import json
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tests.support.machine import HOST_IP


@dataclass
class Call:
    path: str
    headers: Message
    body: Any


class Service(ThreadingHTTPServer):
    """Calls to the paths in `holds` are answered only after `release`."""

    def __init__(self, answer: Callable[[Call], Any] = lambda _: None, holds: Collection[str] = ()) -> None:
        super().__init__((HOST_IP, 0), _Handler)
        self.url = f"http://{HOST_IP}:{self.server_port}"
        self.calls: list[Call] = []
        self.answer, self.holds, self.released = answer, holds, threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def bodies(self, path: str) -> list[Any]:
        return [call.body for call in self.calls if call.path == path]

    def release(self) -> None:
        self.released.set()

    def __exit__(self, *_: object) -> None:
        self.release()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Service

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(call := Call(self.path, self.headers, json.loads(body or "null")))
        answer = json.dumps(self.server.answer(call)).encode()
        if self.path in self.server.holds:
            self.server.released.wait()
        # The test may have killed the caller.
        with suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer)

    do_GET = do_POST
