"""Decoding the objects that the API server sends.

Kubernetes stores 10,000 levels in a field such as `params`, and Python's JSON readers give up at about 1,000. One such
object must not keep the operator from listing the others.
"""

import re
from typing import Any

import orjson

from dagwright.core.records import RunRecord
from dagwright.core.threads import InThread
from dagwright.resources.base import API_VERSION

Object = dict[str, Any]
Key = tuple[str, str]
"""An object's namespace and name."""

DEEPEST = 120
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[][{}]')


def key_of(body: Object) -> Key:
    return body["metadata"]["namespace"], body["metadata"]["name"]


def owner_of(run: RunRecord) -> list[Object]:
    """The `ownerReferences` of what goes with a DagRun."""
    return [{"apiVersion": API_VERSION, "kind": "DagRun", "name": run.name, "uid": run.uid, "controller": True}]


def encoded(body: Object) -> bytes | None:
    """The object as JSON, which is a tenth of its size in memory. None if it is too deep to encode."""
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:
        return None


async def decode(text: bytes, in_thread: InThread) -> Any:
    """A value that is too deep to decode becomes null, so far down that its object is still deeper than `DEEPEST`."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return orjson.loads(await in_thread(without_deep_values, text))


def without_deep_values(text: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in (b"[", b"{") and (depth := depth + 1) == 2 * DEEPEST:
            kept += [text[start : token.start()], b"null"]
        elif token[0] in (b"]", b"}") and (depth := depth - 1) == 2 * DEEPEST - 1:
            start = token.end()
    return b"".join([*kept, text[start:]])
