"""One write to a SQLite file at a time, from its start to the end of the checkpoint that its commit may run.

SQLite's own lock ends before that checkpoint. Up to SQLite 3.51.2, a write of another connection that meets one can
corrupt the file (the "WAL-reset bug"), and most images have such a version. Its lock also has waiters sleep in steps
of up to 100 ms, where this one wakes a thread at once.
"""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO

import sqlalchemy as sa

LOCK_TIMEOUT = 30
POLL_SECONDS = 0.005


class WriteLock:
    def __init__(self, database_file: str) -> None:
        # Not the database itself: closing any descriptor of that would drop SQLite's locks.
        self._file = f"{database_file}-lock"
        self._threads = threading.Lock()

    def _open(self) -> FileIO:
        try:
            return FileIO(self._file, "a")
        except OSError as error:
            raise sa.exc.OperationalError(None, None, error) from None

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._threads, self._open() as file:
            give_up = time.monotonic() + LOCK_TIMEOUT
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > give_up:
                        raise sa.exc.TimeoutError("another process is writing to the database") from None
                    time.sleep(POLL_SECONDS)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # A child that was just forked may share the descriptor.
