"""A process that inspects and renders templates, under limits on CPU time and memory that the kernel enforces.

Each message is a line of JSON. A request gets any number of `{"ask"}` messages, each answered by a line, and then one
`{"result"}` or `{"error"}`. The process ends when its input does.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from dagwright.core.context import Facts
from dagwright.core.failures import TaskError
from dagwright.shell.places import places_in
from dagwright.templates.inspecting import inspect
from dagwright.templates.modes import Mode
from dagwright.templates.names import RenderContext
from dagwright.templates.rendering import compile_template, render_all

CPU_SECONDS = 2
MEMORY_MIB = 256
OUT_OF_MEMORY = 3
ADVICE = "Do that work in a task"
# Bytes of requests. One Dag's cached templates must not use up the memory that the next one is promised.
_MOST_CACHED = 2**20


def _send(line: str) -> None:
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


class _Request:
    def __init__(self, line: bytes) -> None:
        self._request = json.loads(line)
        self._received = len(line)
        self._answers: dict[str, bytes] = {}

    def _ask(self, method: str, arguments: dict[str, Any]) -> Any:
        question = json.dumps({"ask": [method, arguments]})
        if question not in self._answers:
            self._check_size(question)
            _send(question)
            self._answers[question] = sys.stdin.buffer.readline()
            self._received += len(self._answers[question])
        return json.loads(self._answers[question])

    def _check_size(self, line: str) -> None:
        """The operator has to parse it. Passing on large inputs is fine, but multiplying them is not."""
        limit = 2 * (self._request["value_bytes"] + self._received)
        if len(line) > limit:
            raise TaskError("ValueTooLarge", f"the templates give more than the limit of {limit:,} bytes. {ADVICE}")

    def reply(self) -> str:
        request = self._request
        if "inspect" in request:
            source, mode = request["inspect"]
            result: object = vars(inspect(source, Mode(mode)))
        else:
            sources = [(where, source, Mode(mode)) for where, source, mode in request["render"]]
            result = render_all(sources, RenderContext(Facts(**request["facts"]), self._ask), request["env_bytes"])
        try:
            line = json.dumps({"result": result})
        except ValueError as error:
            raise TaskError("TemplateError", f"the result cannot be written as JSON: {error}") from None
        self._check_size(line)
        return line


def _serve() -> None:
    received = 0
    for line in sys.stdin.buffer:
        # With no handler the signal ends the process, also in the middle of one long operation.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            reply = _Request(line).reply()
        except TaskError as error:
            reply = json.dumps({"error": [error.reason, error.message]})
        signal.setitimer(signal.ITIMER_PROF, 0)
        _send(reply)
        received += len(line)
        if received > _MOST_CACHED:
            received = 0
            for cached in (inspect, compile_template, places_in):
                cached.cache_clear()


def main() -> None:
    # macOS refuses this limit. There the one on time has to do.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_MIB * 2**20, MEMORY_MIB * 2**20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        _serve()
    except MemoryError:
        # It may have struck in the middle of a message, so there is no going on.
        os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main()
