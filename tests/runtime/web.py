"""A real web server, plain or with TLS, that answers well or badly by the path. It is also a proxy to its own kind."""

import gzip
import json
import select
import socket
import ssl
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import trustme

from tests.runtime.services import Call
from tests.support.machine import HOST_IP

JSON = {"Content-Type": "application/json"}
GZIP = {"Content-Encoding": "gzip"}
_PACKED = gzip.compress(b'{"a": 1}')
_FIXED = {
    "json": (JSON, b'{"a": [1, null], "big": 9223372036854775809}'),
    "false": ({"Content-Type": "application/problem+json"}, b"false"),
    "untyped": ({}, b" [1]"),
    "number": ({"Content-Type": "text/plain"}, b"007"),
    "broken": (JSON, b"{oops"),
    "latin": ({"Content-Type": "text/plain; charset=iso-8859-1"}, b"caf\xe9"),
    "bom": (JSON, b"\xef\xbb\xbf{}"),
    "binary": ({}, b"\xff\x00"),
    "empty": (JSON, b""),
    "gzip": (GZIP, _PACKED),
    "gzips": (GZIP, gzip.compress(b"x" * 100_000) + gzip.compress(b"y")),
    "deflate": ({"Content-Encoding": "deflate"}, zlib.compress(b"hello")),
    "bare-deflate": ({"Content-Encoding": "deflate"}, zlib.compress(b"hello")[2:-4]),
    "brotli": ({"Content-Encoding": "br"}, b"..."),
    "bad-gzip": (GZIP, b"not packed"),
    "cut-gzip": (GZIP, _PACKED[:-6]),
    "cut": ({"Content-Length": "100"}, b"short"),
    "cut-chunks": ({"Transfer-Encoding": "chunked"}, b"5\r\nshort\r\n"),
    "large": ({}, b"x" * 3_000_000),
    "bomb": (GZIP, gzip.compress(bytes(10_000_000)) * 100),
}


class Web(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, authority: trustme.CA | None = None, name: str = HOST_IP) -> None:
        super().__init__((HOST_IP, 0), _Handler)
        self.address = f"{HOST_IP}:{self.server_port}"
        self.url = f"{'https' if authority else 'http'}://{self.address}"
        self.calls: list[Call] = []
        self.tunnels_to: set[str] = set()
        self.closing = threading.Event()
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.verify_mode = ssl.CERT_OPTIONAL
            authority.issue_cert(name).configure_cert(context)
            authority.configure_trust(context)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def calls_to(self, start: str) -> list[Call]:
        return [call for call in self.calls if call.path.startswith(start)]

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Web

    def handle(self) -> None:
        with suppress(OSError):  # The caller may hang up, or refuse the certificate.
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.calls.append(Call(self.path, self.headers, body))
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        match url.path.split("/")[1:]:
            case ["fixed", name]:
                self.answer(200, *_FIXED[name])
            case ["status", status]:
                self.answer(int(status), {"Location": query["to"]} if "to" in query else {}, query.get("say", ""))
            case ["loop"]:
                self.answer(302, {"Location": "/loop"})
            case ["refuse", *_]:
                self.answer(
                    401, {}, f"{query.get('say', '')}{' '.join(map(self.headers.__getitem__, query['quote'].split()))}"
                )
            case ["polls", _, *steps]:
                step = steps[min(len(self.server.calls_to(url.path)), len(steps)) - 1]
                state = json.dumps({} if step == "nothing" else {"state": step, "pad": "x" * int(query.get("pad", 0))})
                self.answer(int(step) if step.isdigit() else 200, {**JSON, "X-Step": step, "Set-Cookie": "a=b"}, state)
            case ["endless" | "trickle" as how, status]:
                self.answer(int(status))
                while not self.server.closing.wait(0.02 if how == "trickle" else 0):
                    self.wfile.write(b"x" * (1 if how == "trickle" else 65536))
            case ["silent"]:
                self.server.closing.wait()
            case ["hang-up"]:
                pass
            case ["not-http"]:
                self.wfile.write(b"SSH-2.0-OpenSSH\r\n")
            case ["hints"]:
                self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n")
                self.answer(200, {}, "final")
            case _:
                peer = self.connection.getpeercert() if isinstance(self.connection, ssl.SSLSocket) else None
                headers = {name.lower(): value for name, value in self.headers.items()}
                seen = {"method": self.command, "target": self.path, "body": body, "certificate": bool(peer)}
                self.answer(200, JSON, json.dumps(seen | headers))

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def do_CONNECT(self) -> None:
        self.server.calls.append(Call(self.path, self.headers, ""))
        if self.path not in self.server.tunnels_to:
            self.answer(403)
            return
        with socket.create_connection((HOST_IP, int(self.path.rpartition(":")[2]))) as far:
            self.answer(200)
            while data := (source := select.select([far, self.connection], [], [])[0][0]).recv(65536):
                (self.connection if source is far else far).sendall(data)

    def answer(self, status: int, headers: dict[str, str] | None = None, body: bytes | str = b"") -> None:
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)
