"""The volume that SQLite's file is on, managed so that rows can still be deleted once it is full.

SQLite appends each transaction to its write-ahead log (WAL), and a checkpoint later copies that into the database file.
So deleting needs free space too, and a WAL that the file has no room for can never be emptied. Three rules avoid that:

1. A transaction is refused, as if the volume were full, unless the file has room to grow by what it adds.
2. A reserve file holds some space back. It is released for a transaction that deletes or takes the lead, and for the
   checkpoint after a refused transaction. Then it is filled again.
3. If something else has taken all free space, half of the reserve is left unfilled, as room for the WAL.

Methods that take a connection, and `release_reserve`, need the write lock.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dagwright.resources.settings import MIB
from dagwright.store.write_lock import LOCK_TIMEOUT

PAGE_BYTES = 4096
_LARGEST_RESERVE = 32 * MIB
# More than the WAL and any one transaction add, since a commit is built in memory. It saves most commits the check.
_AMPLE = 1024 * MIB
# The second is what opening a database gives when there is no room for the WAL's index.
_SQLITE_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE
_POSTGRESQL_FULL = "53100"
# A checkpoint waits for readers, and a backup reads for minutes.
_CHECKPOINT_TIMEOUT_MS = 1000


def is_full(error: BaseException) -> bool:
    """Whether an error of either database means that its disk is full."""
    cause = getattr(error, "orig", error)
    return getattr(cause, "sqlite_errorcode", 0) in _SQLITE_FULL or getattr(cause, "sqlstate", "") == _POSTGRESQL_FULL


class Volume:
    def __init__(self, database_file: str) -> None:
        self._file = Path(database_file)
        self._folder = str(self._file.parent)
        self._reserve = Path(f"{database_file}-reserve")

    @property
    def size(self) -> int:
        return shutil.disk_usage(self._folder).total

    @property
    def free(self) -> int:
        return shutil.disk_usage(self._folder).free

    @property
    def reserve_size(self) -> int:
        """The size of a whole reserve."""
        return min(self.size // 10, _LARGEST_RESERVE)

    @property
    def is_nearly_full(self) -> bool:
        return self.free < 2 * self.reserve_size

    def create_reserve(self) -> None:
        """Only an operator asks for one. Without the file, rule 1 alone applies."""
        if hasattr(os, "posix_fallocate"):
            with suppress(OSError):
                self._reserve.touch()
            self._fill_reserve()

    @contextmanager
    def release_reserve(self) -> Iterator[None]:
        with suppress(FileNotFoundError):
            os.truncate(self._reserve, 0)
        try:
            yield
        finally:
            self._fill_reserve()

    @contextmanager
    def transaction(self, connection: sa.Connection, may_use_reserve: bool) -> Iterator[None]:
        driver = connection.connection.driver_connection
        uses_reserve = may_use_reserve and self.is_nearly_full
        with self._emptying_wal(driver) if uses_reserve else nullcontext():
            try:
                with connection.begin():
                    yield
                    self._check_growth(driver, uses_reserve)
            except sa.exc.OperationalError as error:
                if is_full(error) and not uses_reserve:
                    # The failed transaction's pages are still in the WAL, and take up what room there was.
                    with self._emptying_wal(driver):
                        pass
                raise

    def _check_growth(self, driver: Any, uses_reserve: bool) -> None:
        if self.free > _AMPLE:
            return
        [(pages,)], [(page_bytes,)] = driver.execute("PRAGMA page_count"), driver.execute("PRAGMA page_size")
        growth = pages * page_bytes - self._file.stat().st_size
        if growth <= 0:
            return
        if not uses_reserve and self._reserve.exists():
            growth += self.reserve_size - self._fill_reserve() + self.reserve_size // 2
        if growth > self.free:
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise sa.exc.OperationalError(None, None, error)

    @contextmanager
    def _emptying_wal(self, driver: Any) -> Iterator[None]:
        """Releases the reserve, and empties the WAL before and after the block."""
        with self.release_reserve():
            checkpoint(driver)
            try:
                yield
            finally:
                checkpoint(driver)

    def _fill_reserve(self) -> int:
        """Fills the reserve as far as there is room, if there is one. Returns its size."""
        try:
            with self._reserve.open("r+b") as file:
                whole, held = self.reserve_size, os.fstat(file.fileno()).st_size
                available = held + self.free
                wanted = min(whole, available, max(available - whole // 2, whole // 2))
                if wanted > held:
                    os.posix_fallocate(file.fileno(), 0, wanted)
                return max(wanted, held)
        except OSError:
            return 0


@contextmanager
def overwriting_freed_pages(connection: sa.Connection) -> Iterator[None]:
    """Has SQLite fill the pages that it frees with zeros, which takes as much room in the WAL."""
    driver: Any = connection.connection.driver_connection
    driver.execute("PRAGMA secure_delete=ON").fetchall()
    try:
        yield
    finally:
        with suppress(sqlite3.ProgrammingError):  # An error has closed the connection.
            driver.execute("PRAGMA secure_delete=FAST").fetchall()


def checkpoint(driver: Any) -> None:
    """Copies the WAL into the file and truncates it. If that fails the WAL stays, and the next one tries again."""
    driver.rollback()
    driver.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_TIMEOUT_MS}").fetchall()
    with suppress(sqlite3.OperationalError):
        driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    driver.execute(f"PRAGMA busy_timeout = {int(LOCK_TIMEOUT * 1000)}").fetchall()
