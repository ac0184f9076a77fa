"""A process that renders templates and checks params, under limits on CPU time and memory that the kernel enforces.

A message is a line of JSON, which may be followed by values. A value is the chunks of a `JsonText`, one a line, and
then an empty line. A request gets any number of `{"ask"}` messages, and then one `{"result"}` or `{"error"}`.
The process ends when its input does.
"""

import json
import os
import resource
import signal
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from dagwright.core.failures import TaskError
from dagwright.core.json_text import ChunkParser, JsonText
from dagwright.core.schemas import Check, run_checks
from dagwright.resources.modes import Mode
from dagwright.shell.places import places_in
from dagwright.templates.cost import is_read_only
from dagwright.templates.inputs import PARSED, has_tag, lazy_facts
from dagwright.templates.inspecting import inspect
from dagwright.templates.names import RenderContext
from dagwright.templates.rendering import compile_template, render_all

CPU_SECONDS = 2
OUT_OF_MEMORY = 3
ADVICE = "Do that work in a task"
# Bytes of requests, after which the caches of templates are emptied.
_MOST_CACHED = 2**20

_is_read_only = lru_cache(maxsize=1024)(is_read_only)


def _send(message: bytes, values: Iterable[JsonText] = ()) -> None:
    lines = [message, *(line for value in values for line in (*value.chunks, b""))]
    sys.stdout.buffer.writelines(piece for line in lines for piece in (line, b"\n"))
    sys.stdout.buffer.flush()


def _receive_chunks() -> Iterator[bytes]:
    while chunk := sys.stdin.buffer.readline()[:-1]:
        yield chunk


def _parse(chunks: Iterable[bytes]) -> tuple[Any, bool]:
    """The value, and whether it has tags."""
    parser, is_tagged = ChunkParser(), False
    try:
        for chunk in chunks:
            parser.feed(chunk)
            is_tagged |= has_tag(chunk)
    except (ValueError, RecursionError):
        deque(chunks, maxlen=0)  # Or the rest would be taken for the next request.
        raise
    return parser.value, is_tagged


class _Request:
    def __init__(self, line: bytes) -> None:
        self._request = json.loads(line)
        self._bytes_read = len(line)
        self._digests: dict[bytes, str] = {}
        self._chunks: dict[bytes, list[bytes]] = {}

    def reply(self) -> tuple[bytes, Sequence[JsonText]]:
        request = self._request
        if "inspect" in request:
            source, mode = request["inspect"]
            return self._result(vars(inspect(source, Mode(mode))))
        if "check" in request:
            return self._result(run_checks([Check(*check) for check in request["check"]]))
        sources = [(where, source, Mode(mode)) for where, source, mode in request["render"]]
        ask = self._shared_answer if all(_is_read_only(*source[1:]) for source in sources) else self._own_answer
        context = RenderContext(lazy_facts(request["facts"], ask), ask, request["extra"], bool(request["facts"]))
        results, variables = render_all(sources, context, request["env_bytes"])
        return self._result(None, [*results, variables])

    def _shared_answer(self, method: str, arguments: dict[str, Any]) -> Any:
        if (question := json.dumps([method, arguments]).encode()) not in self._digests:
            header = self._ask(question, PARSED.digests())
            self._digests[question] = digest = header["digest"]
            if not header["is_cached"]:
                PARSED.make_room(header["size"], self._request["cache_bytes"], set(self._digests.values()))
                value, is_tagged = _parse(_receive_chunks())
                PARSED.add(digest, value, header["size"], is_tagged)
        return PARSED.use(self._digests[question])

    def _own_answer(self, method: str, arguments: dict[str, Any]) -> Any:
        if (question := json.dumps([method, arguments]).encode()) not in self._chunks:
            PARSED.make_room(self._ask(question, [])["size"], self._request["cache_bytes"])
            self._chunks[question] = list(_receive_chunks())
        return _parse(self._chunks[question])[0]

    def _ask(self, question: bytes, cached: list[str]) -> Any:
        _check_size(len(question), 2 * self._request["value_bytes"])
        _send(b'{"ask":%b,"cached":%b}' % (question, json.dumps(cached).encode()))
        header = json.loads(sys.stdin.buffer.readline())
        self._bytes_read += header["size"]
        return header

    def _result(self, result: Any, values: Sequence[Any] = ()) -> tuple[bytes, Sequence[JsonText]]:
        # Passing on large inputs is fine, but multiplying them is not.
        limit = 2 * (self._request["value_bytes"] + self._bytes_read)
        try:
            texts = [JsonText.in_chunks(value) for value in values]
        except ValueError as error:
            raise TaskError("TemplateError", f"the result cannot be written as JSON: {error}") from None
        message = json.dumps({"result": result, "values": [[text.size, text.digest] for text in texts]}).encode()
        _check_size(sum(text.size for text in texts) if texts else len(message), limit)
        return message, texts


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TaskError("ValueTooLarge", f"the templates give more than the limit of {limit:,} bytes. {ADVICE}")


def _reply_to(line: bytes) -> None:
    # With no handler the signal ends the process, also in the middle of one long operation.
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        message, values = _Request(line).reply()
    except TaskError as error:
        if isinstance(error.__context__, ImportError):  # There was no room to load an extension module.
            raise MemoryError from None
        message, values = json.dumps({"error": [error.reason, error.message]}).encode(), ()
    signal.setitimer(signal.ITIMER_PROF, 0)
    _send(message, values)


def _serve() -> None:
    received = 0
    for line in sys.stdin.buffer:
        _reply_to(line)
        received += len(line)
        if received > _MOST_CACHED:
            received = 0
            for cached in (inspect, compile_template, places_in, _is_read_only):
                cached.cache_clear()


def main(memory_mib: int) -> None:
    # macOS refuses this limit. There the one on time has to do.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (memory_mib * 2**20, memory_mib * 2**20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        _serve()
    except MemoryError:
        # It may have struck in the middle of a message, so there is no going on.
        os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main(int(sys.argv[1]))
