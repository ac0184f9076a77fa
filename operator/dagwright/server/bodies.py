"""Reads a request's body as JSON, whatever its content type says, or refuses it by name.

What is accepted can be written again exactly: integers keep their digits and objects their order. The work is linear
in the size, and no more than the limit is ever read.
"""

import json
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from dagwright.core.failures import TaskError
from dagwright.runtime.values import ADVICE, DEPTH


async def read_json(request: web.Request, limit: int, depth: int = DEPTH) -> Any:
    size = request.content_length or 0
    body = bytearray()
    try:
        while size <= limit and (chunk := await request.content.readany()):
            body += chunk
            size = max(size, len(body))
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise TaskError("InvalidRequest", "the body is cut short, or is not encoded as its headers say") from None
    if size > limit:
        raise TaskError("XComTooLarge", f"the body is larger than the limit of {limit:,} bytes. {ADVICE}")
    return parse_json(bytes(body), depth)


def parse_json(body: bytes, depth: int = DEPTH) -> Any:
    too_deep = TaskError("ValueTooDeep", f"the value is nested more than {DEPTH} deep. Flatten it")
    try:
        value = json.loads(body.decode())
        # Python reads NaN, 1e999 and half a surrogate pair, which no other reader could be given.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeError as error:
        raise TaskError("InvalidUTF8", f"the body is not valid Unicode: {error}. Send binary data as base64") from None
    except ValueError as error:
        raise TaskError("InvalidJSON", f'the body is not JSON: {error}. Text needs quotes, as in "abc"') from None
    except RecursionError:
        raise too_deep from None
    if body.count(b"[") + body.count(b"{") > depth and _is_deeper(value, depth):
        raise too_deep
    return value


def _is_deeper(value: Any, depth: int) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(depth):
        level = [
            item
            for container in level
            for item in (container.values() if isinstance(container, dict) else container)
            if isinstance(item, list | dict)
        ]
    return bool(level)
