"""Posts a message as JSON to a service of the user's own."""

from __future__ import annotations

import json
from base64 import b64encode
from urllib import request
from urllib.parse import quote, unquote, urlsplit

from dagwright.sender.causes import UndeliveredError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def post(address: str, letter: dict[str, Any]) -> None:
    parts = urlsplit(address)
    headers = {"Content-Type": "application/json", "Idempotency-Key": letter["key"], "User-Agent": "dagwright"}
    if parts.username is not None:
        pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    url = quote(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), safe="%/:=&?~#+!$,;'@()*[]")
    # With no handler for redirects: following one would turn the POST into a GET, and lose the message.
    opener = request.OpenerDirector()
    opener.add_handler(request.ProxyHandler())
    opener.add_handler(request.HTTPHandler())
    if parts.scheme == "https" or request.getproxies():  # It reads the system's certificates.
        opener.add_handler(request.HTTPSHandler())
    with opener.open(request.Request(url, json.dumps(letter["body"]).encode(), headers)) as answer:
        if not 200 <= answer.status < 300:
            raise UndeliveredError(f"the receiver answered {answer.status}")
