"""A real database that operators share, and that a test can read, back up and wipe."""

import copy

import pytest
import sqlalchemy as sa

from dagwright.store import tables
from dagwright.store.database import Database

_TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.leadership]


class Storage:
    def __init__(self, url):
        self.database = Database(url, b"a key for tests, and for nothing else")
        if url.startswith("sqlite"):  # Only operators crash here, and never the machine.
            sa.event.listen(self.database.engine, "connect", lambda new, _: new.execute("PRAGMA synchronous=OFF"))
        self.database.prepare()

    def for_operator(self):
        """With an epoch of its own, on the same connections."""
        return copy.copy(self.database)

    def backup(self):
        with self.database.read() as connection:
            return {table: [row._asdict() for row in connection.execute(table.select())] for table in _TABLES}

    def restore(self, backup):
        with self.database.write() as connection:
            for table in _TABLES:
                connection.execute(table.delete())
                if rows := backup.get(table):
                    connection.execute(table.insert(), rows)

    def wipe(self):
        self.restore({})


on_both_databases = pytest.mark.parametrize("storage", ["sqlite", "postgresql"], indirect=True)
