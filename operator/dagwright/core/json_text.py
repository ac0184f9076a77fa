"""JSON as text in chunks, so that a large value can be joined, sent and parsed without one long step or a copy.

A chunk is a bracket, a comma, a key with its colon, or one or more whole members of the array or object around it.
No chunk holds a newline, so each can travel as a line.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from secrets import token_hex
from typing import Any, Self

_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class JsonText:
    chunks: tuple[bytes, ...] = field(repr=False, compare=False)
    size: int
    digest: str
    """Identifies the content, as the key of a cache."""

    @classmethod
    def of(cls, value: Any, ensure_ascii: bool = False) -> Self:
        return cls.of_chunks([_dumps(value, ensure_ascii)])

    @classmethod
    def in_chunks(cls, value: Any) -> Self:
        """In ASCII, and in chunks that are each quick to parse. This takes longer to write than `of`."""
        return cls.of_chunks(_chunks_of(value))

    @classmethod
    def of_members(cls, texts: Iterable[str]) -> Self:
        """From values that are JSON already. Several of them are valid only as a part of an `array`."""
        return cls.of_chunks([",".join(texts).encode()])

    @classmethod
    def unchecked(cls, text: bytes) -> Self:
        """From outside. If it is not JSON, parsing it raises ValueError.

        JSON allows a tab exactly where it allows a newline. With the last space, it passes for no bracket or key.
        """
        return cls.of_chunks([text.replace(b"\n", b"\t") + b" "])

    @classmethod
    def of_chunks(cls, chunks: Iterable[bytes]) -> Self:
        chunks, digest = tuple(chunks), sha256()
        for chunk in chunks:
            digest.update(chunk)
        return cls(chunks, sum(map(len, chunks)), digest.hexdigest())

    @classmethod
    def array(cls, parts: list[Self]) -> Self:
        """Shares the chunks of its parts, so its cost does not depend on their size."""
        chunks = [chunk for part in parts for chunk in (b",", *part.chunks)][1:]
        digest = sha256(b"\0" + "".join(part.digest for part in parts).encode())
        return cls((b"[", *chunks, b"]"), sum(map(len, chunks)) + 2, digest.hexdigest())

    def parse(self) -> Any:
        return json.loads(b"".join(self.chunks))


class ChunkParser:
    """Builds a value from its chunks, one at a time."""

    def __init__(self) -> None:
        self._root: list[Any] = []
        self._open: list[Any] = [self._root]
        self._key = ""

    @property
    def value(self) -> Any:
        return self._root[0]

    def feed(self, chunk: bytes) -> None:
        holder = self._open[-1]
        if chunk in (b"]", b"}"):
            self._open.pop()
        elif chunk in (b"[", b"{"):
            self._open.append([] if chunk == b"[" else {})
            if isinstance(holder, list):
                holder.append(self._open[-1])
            else:
                holder[self._key] = self._open[-1]
        elif chunk.endswith(b":"):
            self._key = json.loads(chunk[:-1])
        elif holder is self._root:
            holder.append(json.loads(chunk))
        elif chunk != b",":
            if isinstance(holder, list):
                holder += json.loads(b"[%b]" % chunk)
            else:
                holder |= json.loads(b"{%b}" % chunk)


def splice(value: Any, around: bytes = b"", ensure_ascii: bool = False) -> list[bytes]:
    """The JSON of a value that may hold `JsonText` objects. Each is passed through, with `around` on both sides."""
    marker = token_hex(16)
    texts: list[JsonText] = []

    def mark(text: JsonText) -> str:
        texts.append(text)
        return marker

    first, *rest = _dumps(value, ensure_ascii, mark).split(f'"{marker}"'.encode())
    pieces = [first]
    for text, following in zip(texts, rest, strict=True):
        pieces += around, *text.chunks, around + following
    return pieces


def batches(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in slices that suit one write each: small pieces are joined, and large ones are cut."""
    batch = bytearray()
    for piece in pieces:
        for start in range(0, len(piece), _CHUNK_BYTES):
            batch += piece[start : start + _CHUNK_BYTES]
            if len(batch) >= _CHUNK_BYTES:
                yield bytes(batch)
                batch.clear()
    if batch:
        yield bytes(batch)


def _dumps(value: Any, ensure_ascii: bool = True, default: Callable[[Any], Any] | None = None) -> bytes:
    text = json.dumps(value, ensure_ascii=ensure_ascii, separators=(",", ":"), default=default)
    # This writes half a surrogate pair as the escape that JSON has for it.
    return text.encode(errors="backslashreplace")


def _chunks_of(value: Any) -> Iterator[bytes]:
    if not isinstance(value, list | dict):
        yield _dumps(value)
        return
    is_object = isinstance(value, dict)
    members = list(value.items()) if isinstance(value, dict) else value
    yield b"{" if is_object else b"["
    at, count = 0, 1
    while at < len(members):
        batch = members[at : at + count]
        text = _dumps(dict(batch) if is_object else batch)[1:-1]
        if len(text) > _CHUNK_BYTES and len(batch) > 1:
            count = 1
            continue
        if at:
            yield b","
        member = batch[0][1] if is_object else batch[0]
        if len(text) > _CHUNK_BYTES and isinstance(member, list | dict):
            text = b""
            if is_object:
                yield _dumps(batch[0][0]) + b":"
            yield from _chunks_of(member)
        else:
            yield text
            count = max(1, min(count * 8, count * _CHUNK_BYTES // (2 * len(text))))
        at += len(batch)
    yield b"}" if is_object else b"]"
