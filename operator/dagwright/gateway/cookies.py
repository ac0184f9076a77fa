"""Encrypted cookies, which any replica with the same key can read."""

import base64
import json
import zlib
from hashlib import sha256
from http.cookies import SimpleCookie
from itertools import count, takewhile
from typing import Any

from aiohttp import web
from cryptography.fernet import Fernet, InvalidToken

# A browser drops a cookie of over 4,096 bytes, and a user can be in hundreds of groups.
_PART = 3800
_PENDING = web.RequestKey("cookies", SimpleCookie)


class Cookies:
    def __init__(self, key: bytes, secure: bool) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(sha256(b"cookies " + key).digest()))
        # With `__Host-`, no other host of the same domain can set one.
        self._prefix, self._secure = "__Host-dagwright-" if secure else "dagwright-", secure

    def read(self, request: web.Request, name: str, seconds: float) -> Any:
        """None unless the cookie is there, whole, and at most that old."""
        sealed = "".join(request.cookies[part] for part in self._parts(request, name))
        try:
            its_name, value = json.loads(zlib.decompress(self._cipher.decrypt(sealed, ttl=int(seconds))))
        except (InvalidToken, ValueError):
            return None
        return value if its_name == name else None

    def write(self, request: web.Request, name: str, value: Any, seconds: float) -> None:
        """Sets it in the answer to this request, whatever that turns out to be."""
        self.remove(request, name)
        sealed = self._cipher.encrypt(zlib.compress(json.dumps([name, value]).encode())).decode()
        for index, start in enumerate(range(0, len(sealed), _PART)):
            self._set(request, f"{self._prefix}{name}.{index}", sealed[start : start + _PART], seconds)

    def remove(self, request: web.Request, name: str) -> None:
        for part in self._parts(request, name):
            self._set(request, part, "", 0)

    def names(self, request: web.Request) -> list[str]:
        """Of those that came with the request, oldest first."""
        ours = (name for name in request.cookies if name.startswith(self._prefix) and name.endswith(".0"))
        return [name.removeprefix(self._prefix).removesuffix(".0") for name in ours]

    def _parts(self, request: web.Request, name: str) -> list[str]:
        return list(takewhile(request.cookies.__contains__, (f"{self._prefix}{name}.{index}" for index in count())))

    def _set(self, request: web.Request, name: str, value: str, seconds: float) -> None:
        pending = request.setdefault(_PENDING, SimpleCookie())
        pending[name] = value
        # Lax, and not Strict: a link in an alert and the provider's redirect both come from other sites.
        options = {"path": "/", "max-age": int(seconds), "httponly": True, "secure": self._secure, "samesite": "Lax"}
        pending[name].update(options)


async def send_cookies(request: web.Request, response: web.StreamResponse) -> None:
    """For `on_response_prepare`."""
    response.headers.extend(("Set-Cookie", each.OutputString()) for each in request.get(_PENDING, {}).values())
