"""Reading the objects that the API server sends.

Kubernetes stores 10,000 levels in a field such as `params`, and Python's JSON readers give up at about 1,000. One such
object must not keep the operator from listing the others.
"""

import re
from typing import Any

import orjson

Object = dict[str, Any]

DEEPEST = 120
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}]')


def decode(text: bytes) -> Any:
    """What cannot be read is replaced by null, so far down that its object is still deeper than `DEEPEST`."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        kept, start, depth = [], 0, 0
        for token in _STRING_OR_BRACKET.finditer(text):
            if token[0] in (b"[", b"{") and (depth := depth + 1) == 2 * DEEPEST:
                kept += [text[start : token.start()], b"null"]
            elif token[0] in (b"]", b"}") and (depth := depth - 1) == 2 * DEEPEST - 1:
                start = token.end()
        return orjson.loads(b"".join([*kept, text[start:]]))
