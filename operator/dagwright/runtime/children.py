"""Passes the output of the programs that a task starts through the task's own process, where it can be masked.

Only child processes write to the pipe. If the task's own output did too, a crash would lose the last lines, and an
extension that writes while it holds the GIL would deadlock with the reading thread.
"""

from __future__ import annotations

import functools
import os
import select
import threading
from collections.abc import Callable
from typing import Any

# More than a pipe holds, so that one read takes all that a program which has ended left in it.
_ALL = 1 << 20
_STREAMS = {"stdout": 1, "stderr": 2}
# Where `stdout` is among the positional arguments of `Popen`.
_FIRST_STREAM = 4


class _Relay:
    """A pipe, and a thread that passes whatever arrives in it to `write`."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._source, self.descriptor = os.pipe()
        os.set_blocking(self._source, False)
        threading.Thread(target=self._follow, name="dagwright-output", daemon=True).start()

    def _follow(self) -> None:
        readable = select.poll()
        readable.register(self._source, select.POLLIN)
        while readable.poll():
            self.drain()

    def drain(self) -> None:
        # A forked worker shares the pipe, and leaves the reading to the process that made it.
        if os.getpid() == self._process:
            with self._lock:
                try:
                    data = os.read(self._source, _ALL)
                except BlockingIOError:
                    return
                self._write(data)


class Children:
    """Patches `subprocess.Popen` so that children write to a relay in place of the task's stdout and stderr.

    `writer(1)` and `writer(2)` give the functions that receive that output. No thread starts until a child does.
    """

    def __init__(self, subprocess: Any, writer: Callable[[int], Callable[[bytes], object]]) -> None:
        self._writer = writer
        self._relays: dict[int, _Relay] = {}
        self._starting = threading.Lock()
        start, wait = subprocess.Popen.__init__, subprocess.Popen.wait

        @functools.wraps(start)
        def start_relayed(process: Any, /, *args: Any, **kwargs: Any) -> None:
            given = list(args)
            for position, (name, own) in enumerate(_STREAMS.items(), _FIRST_STREAM):
                if position < len(given):
                    given[position] = self._in_place_of(given[position], own)
                else:
                    kwargs[name] = self._in_place_of(kwargs.get(name), own)
            start(process, *given, **kwargs)

        @functools.wraps(wait)
        def wait_for_output(process: Any, /, *args: Any, **kwargs: Any) -> Any:
            code = wait(process, *args, **kwargs)
            self.drain()
            return code

        subprocess.Popen.__init__, subprocess.Popen.wait = start_relayed, wait_for_output

    def _in_place_of(self, stream: Any, inherited: int) -> Any:
        descriptor = inherited if stream is None else stream if isinstance(stream, int) else stream.fileno()
        if descriptor not in _STREAMS.values():
            return stream
        with self._starting:
            if descriptor not in self._relays:
                self._relays[descriptor] = _Relay(self._writer(descriptor))
        return self._relays[descriptor].descriptor

    def drain(self) -> None:
        for relay in list(self._relays.values()):
            relay.drain()
