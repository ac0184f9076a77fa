"""Encrypting the logs, params and messages that schema 0001 stored in the clear.

The migration only sets `leadership.has_clear_rows`: it may have no key, and no room to rewrite a table. While that is
set, SQLite overwrites what it replaces or deletes. After a crash the work starts over, and skips what is encrypted.
"""

import sqlalchemy as sa

from dagwright.store.database import Database
from dagwright.store.resealing import Resealer
from dagwright.store.tables import leadership


def has_clear_rows(database: Database) -> bool:
    with database.read() as connection:
        return bool(connection.scalar(sa.select(leadership.c.has_clear_rows)))


class ClearRows:
    def __init__(self) -> None:
        self._resealer = Resealer(new_key=None)

    def step(self, database: Database) -> bool:
        """Encrypts one small batch, and returns whether there is more. It may be repeated after an error."""
        if not self._resealer.is_done:
            self._resealer.reseal_batch(database, database.write)
            return True
        # The unused parts of pages may still have fragments of old rows, which only a copy leaves behind.
        database.rebuild_if_room()
        with database.write() as connection:
            connection.execute(leadership.update().values(has_clear_rows=False))
        if database.volume:  # The file and its WAL still have earlier versions of the pages.
            database.checkpoint()
        return False
