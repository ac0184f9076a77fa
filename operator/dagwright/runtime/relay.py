"""Runs the task in a child process, and passes all that it writes to the log with its secrets masked.

The relay is the parent, so it outlives a task that crashes and still passes on its last words. The task's stdout and
stderr are one pipe, which also its extensions and the programs that it starts write to.
"""

from __future__ import annotations

import faulthandler
import os
import select
import signal
import socket
import sys
from _thread import RLock

from dagwright.runtime import masking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FORWARDED = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
# Ends each message to the relay, and never occurs in UTF-8. A message is a secret, or is empty to ask for a flush.
_END = b"\xff"
# More than a pipe holds, so that one read empties it.
_ALL = 1 << 20


def fork_task(after_fork: Callable[[], object], before_exit: Callable[[], object]) -> Output:
    """Returns only in the task's process. The relay calls the two functions, and exits with the task's exit code."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    source, sink = os.pipe()
    relay_end, task_end = socket.socketpair()
    signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    if task := os.fork():
        # It keeps `task_end` open too, so the socket never reaches its end.
        os.close(sink)
        after_fork()
        code = _Relay(source, relay_end).follow(task)
        before_exit()
        os._exit(code)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    os.dup2(sink, 1)
    os.dup2(sink, 2)
    os.close(sink)
    os.close(source)
    relay_end.close()
    faulthandler.enable()
    # A pool ends its workers by a signal, which would lose what they had buffered.
    os.environ.setdefault("PYTHONUNBUFFERED", "1")
    return Output(task_end)


class Output:
    """The task's side. The relay gets each secret before `masking.add` returns, so before the task can print it."""

    def __init__(self, relay: socket.socket) -> None:
        self._relay = relay
        self._new_lock()
        os.register_at_fork(after_in_child=self._new_lock)
        masking.listeners.append(self._send)

    def _new_lock(self) -> None:
        self._lock = RLock()

    def _send(self, messages: set[bytes]) -> None:
        with self._lock:
            self._relay.sendall(_END.join(messages) + _END)

    def flush(self) -> None:
        """Waits until all that the task has written is in the log."""
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            try:  # noqa: SIM105
                stream.flush()  # type: ignore[union-attr]
            except (AttributeError, ValueError):
                pass  # The task has closed it, or put something else in its place.
        self._send({b""})
        self._relay.recv(1)


class _Relay:
    def __init__(self, source: int, task: socket.socket) -> None:
        self._source, self._task = source, task
        self._held = b""
        self._received = b""
        os.set_blocking(source, False)
        task.setblocking(False)

    def follow(self, task: int) -> int:
        """Passes output and signals on until the task's process has ended, and returns its exit code."""

        def forward(number: int, _: Any) -> None:
            os.kill(task, number)

        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in _FORWARDED:
            signal.signal(number, forward)
        watched = [woken, self._source, self._task.fileno()]
        while (code := _exit_code(task)) is None:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
            if woken in select.select(watched, [], [])[0]:
                os.read(woken, _ALL)
            if not self._pass_on() and self._source in watched:
                watched.remove(self._source)
            # Once the task is reaped, its id may be another process's.
            signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
        self._pass_on(hold_back=False)
        return code

    def _pass_on(self, hold_back: bool = True) -> bool:
        """Writes what has arrived, but for an end that may be the start of a secret. False once no more can arrive."""
        try:
            data = os.read(self._source, _ALL)
        except BlockingIOError:
            data = None
        self._held += data or b""
        # After the read, so that every secret which was sent before that output is known.
        messages = self._receive()
        masking.add_spellings(messages - {b""})
        if b"" in messages:
            is_open = self._pass_on(hold_back=False)
            self._task.send(_END)
            return is_open
        length = masking.safe_length(self._held) if hold_back else len(self._held)
        ready, self._held = masking.mask_bytes(self._held[:length]), self._held[length:]
        while ready:
            ready = ready[os.write(1, ready) :]
        return data != b""

    def _receive(self) -> set[bytes]:
        try:
            while True:
                self._received += self._task.recv(_ALL)
        except BlockingIOError:
            *messages, self._received = self._received.split(_END)
        return set(messages)


def _exit_code(task: int) -> int | None:
    """As a shell gives it, or None while the task runs. A container's first process also has to reap the orphans."""
    while True:
        process, status = os.waitpid(-1, os.WNOHANG)
        if process == task:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if not process:
            return None
