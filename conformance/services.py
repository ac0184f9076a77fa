"""The servers that cases talk to. Each run of a case gets an empty database and its own web and mail servers."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from aiosmtpd.controller import Controller

from tests.support.databases import Postgres
from tests.support.machine import free_port


class Databases:
    """Starts PostgreSQL when the first case asks for it."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._lock = stack, threading.Lock()
        self._server: Postgres | None = None

    def new(self) -> str:
        with self._lock:
            self._server = self._server or self._stack.enter_context(Postgres())
            return self._server.new_database().replace("postgresql:", "postgres:")


class _Echo(BaseHTTPRequestHandler):
    """Answers with the request as JSON. `/status/N` has that status, and `/slow` is 404 the first two times."""

    def do_GET(self) -> None:
        asked: list[str] = vars(self.server).setdefault("asked", [])
        asked.append(self.path)
        status = int(self.path.removeprefix("/status/")) if self.path.startswith("/status/") else 200
        if self.path == "/slow" and asked.count(self.path) <= 2:
            status = 404
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name: self.headers[name] for name in ("Authorization", "X-Team") if name in self.headers}
        answer = json.dumps({"method": self.command, "path": self.path, "body": body, "headers": headers}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_PUT = do_GET

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def web_server() -> Iterator[str]:
    """Gives its host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


class Mailbox:
    def __init__(self) -> None:
        self.mails: list[tuple[list[str], str]] = []
        """The recipients and the subject of each."""

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        subject = message_from_bytes(envelope.content, policy=policy.default)["Subject"]
        self.mails.append((sorted(envelope.rcpt_tos), str(subject)))
        return "250 OK"

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Gives its host and port."""
        server = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        server.start()
        try:
            yield f"{server.hostname}:{server.port}"
        finally:
            server.stop()
