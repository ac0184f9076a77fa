"""Objects that are nested too deeply.

Kubernetes stores 10,000 levels in a field such as `params`, and Python's JSON readers give up at about 1,000. One such
object must not keep the operator from listing the others.
"""

import re
from typing import Any

import orjson

DEEPEST = 120
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}]')


def decode(text: bytes) -> Any:
    """What cannot be read is replaced by null, so far down that `is_too_deep` holds for its object."""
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


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        if not (level := [each for each in level if isinstance(each, list | dict)]):
            return False
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else each)]
    return True
