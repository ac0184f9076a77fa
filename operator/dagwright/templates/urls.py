"""Writes values into a URL or its path, so that each stays one piece of text in the place where the author put it."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from dagwright.shell.programs import HOLE
from dagwright.shell.quoting import UnsafeValueError
from dagwright.templates.syntax import Code

_END_OF_HOST = re.compile(r"[?#]|(?<![:/])/(?!/)")
_END_OF_PATH = re.compile(r"[?#]")
_OF_HOST = re.compile(r"[\w.:-]+", re.ASCII)


def ends_host(text: str) -> bool:
    """Whether what follows this piece of a URL is past the scheme, the host and the port."""
    return _END_OF_HOST.search(text) is not None


def join_url(parts: Sequence[str], has_host: bool) -> str:
    """A value at the very start of a whole URL is its base, and stays as it is. Raises UnsafeValueError."""
    pieces: list[str] = []
    in_host, in_path = has_host, True
    for part in parts:
        if isinstance(part, Code) or (has_host and not pieces):
            in_host, in_path = in_host and not ends_host(part), in_path and not _END_OF_PATH.search(part)
            pieces += [part] if part else []
        elif in_host:
            if not _OF_HOST.fullmatch(part):
                raise UnsafeValueError(f"{part[:100]!r} cannot be part of a host. Put a / before it, if it is a path")
            pieces.append(part)
        else:
            # Some servers and proxies decode %2F first, and then resolve the dots.
            if in_path and ".." in re.split(r"[/\\]", part):
                raise UnsafeValueError(f"{part[:100]!r} would lead out of its place in the path")
            pieces.append(HOLE + quote(part, safe=""))
    marked = "".join(pieces)
    for segment in _END_OF_PATH.split(marked, maxsplit=1)[0].split("/"):
        if HOLE in segment and unquote(segment.replace(HOLE, "")) in ("", ".", ".."):
            raise UnsafeValueError("a value makes a part of the path empty, '.' or '..', which names another resource")
    return marked.replace(HOLE, "")
