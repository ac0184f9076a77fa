"""What a URL and a header may be. The operator checks a task by these rules, and its pod a connection or a redirect.

Each error is a ValueError that quotes no value, since that may be a secret.
"""

from __future__ import annotations

import re
from urllib.parse import quote, urlsplit

PORTS = {"http": 80, "https": 443}
_CONTROL = r"[\x00-\x08\x0a-\x1f\x7f]"
_FRAMING = ("content-length", "transfer-encoding")


class Url:
    def __init__(self, scheme: str, host: str, port: int, path: str, query: str) -> None:
        self.scheme, self.host, self.port, self.path, self.query = scheme, host, port, path, query

    @classmethod
    def parse(cls, text: str) -> Url:
        if re.search(_CONTROL, text):
            raise ValueError("has a line break or another control character")
        try:
            parts = urlsplit(text.strip())
            host, port = parts.hostname or "", parts.port
            host = host if host.isascii() or len(host) > 253 else host.encode("idna").decode()
        except ValueError:
            raise ValueError("has no valid host and port") from None
        if parts.scheme not in PORTS:
            raise ValueError("must start with http:// or https://")
        if "@" in parts.netloc:
            raise ValueError("has a login or a password. Put those in a connection")
        # A resolver reads a bare number as an address, and a schema's `pattern` lets any number through.
        if not re.fullmatch(r"[\w.:-]{1,253}", host, re.ASCII) or re.fullmatch(r"\d+(\.\d+){0,2}", host) or port == 0:
            raise ValueError("has no valid host and port")
        return cls(parts.scheme, host, port or PORTS[parts.scheme], parts.path, parts.query)

    def extended(self, path: str, query: str) -> Url:
        """With this path under its own, and this query after its own. Whatever they hold, the host stays."""
        path, _, own_query = path.partition("#")[0].partition("?")
        joined = f"{self.path.rstrip('/')}/{path.removeprefix('/')}" if path else self.path
        return Url(self.scheme, self.host, self.port, joined, "&".join(filter(None, (self.query, own_query, query))))

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == PORTS[self.scheme] else f":{self.port}")

    @property
    def target(self) -> str:
        """The path and the query as a request has them. What is already percent-encoded stays so."""
        return quote((self.path or "/") + (f"?{self.query}" if self.query else ""), safe="%/?:@!$&'()*+,;=[]")


def check_header_name(name: str) -> None:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("cannot be the name of a header")
    if name.lower() in _FRAMING:
        raise ValueError("is set from the body, and cannot be given")


def check_header_value(value: object) -> None:
    if not isinstance(value, (str, int, float)):
        raise ValueError("must be text, a number or a boolean")
    if re.search(_CONTROL, str(value)):
        raise ValueError("has a line break or another control character, which no header can hold")
