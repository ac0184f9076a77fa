"""Putting stored rows under the current key, a small batch in each transaction, while others go on writing."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from dagwright.store.changes import ValueGroup
from dagwright.store.database import Database
from dagwright.store.deleting import batch_size
from dagwright.store.encryption import ID_BYTES, Cipher
from dagwright.store.schema import UnusableDatabaseError
from dagwright.store.sealing import SEALED, Cells, SealedColumns
from dagwright.store.tables import values

Transaction = Callable[[], AbstractContextManager[sa.Connection]]

_ROWS = 500
_BYTES = 2**18


class _Values(SealedColumns):
    """The table of values, whose rows are always encrypted and have the key's id only at the start of the cell."""

    @property
    def key_id(self) -> sa.ColumnElement[bytes]:
        return sa.func.substr(values.c.sealed, 1, ID_BYTES, type_=sa.LargeBinary)

    def place(self, row: Cells, name: str) -> str:
        return ValueGroup(*(row[part] for part in ValueGroup._fields)).place(row["key"])

    def reseal(self, cipher: Cipher, row: Cells) -> dict[str, Any]:
        return {"sealed": super().reseal(cipher, row)["sealed"]}


class Resealer:
    """One pass over the tables. A batch that fails is tried again by the next call."""

    def __init__(self, new_key: bytes | None) -> None:
        """It takes the rows that are in the clear. With the id of a `new_key`, also those that have another key."""
        self.count = 0
        self._new_key = new_key
        self._tables = [*SEALED.values(), *([_Values(values)] if new_key else [])]
        self._after: tuple[Any, ...] | None = None

    @property
    def is_done(self) -> bool:
        return not self._tables

    def reseal_batch(self, database: Database, transaction: Transaction) -> None:
        sealed = self._tables[0]
        rows, last = self._read_batch(database, sealed)
        if rows:
            # A row that has been written since it was read has the current key already.
            compared = [*sealed.table.primary_key, *(sealed.table.c[name] for name in sealed.codecs)]
            update = sealed.table.update().where(*(each == sa.bindparam(f"old_{each.name}") for each in compared))
            old = [{f"old_{each.name}": row[each.name] for each in compared} for row in rows]
            with transaction() as connection:
                new = [_resealed(database.cipher, sealed, row) for row in rows]
                connection.execute(update, [before | after for before, after in zip(old, new, strict=True)])
        self.count += len(rows)
        self._after = last
        if last is None:
            del self._tables[0]

    def _read_batch(self, database: Database, sealed: SealedColumns) -> tuple[list[Cells], tuple[Any, ...] | None]:
        """The rows to change among the next few, and the key of the last that was looked at. None at the end."""
        key = list(sealed.table.primary_key)
        ahead = sa.select(*key).order_by(*key)
        if self._after:
            ahead = ahead.where(sa.tuple_(*key) > self._after)
        is_stale = sealed.key_id.is_distinct_from(self._new_key) if self._new_key else sealed.key_id.is_(None)
        query = ahead.add_columns(sealed.key_id.label("key_id"), *(sealed.table.c[name] for name in sealed.codecs))
        query = query.where(is_stale, sealed.has_content)
        rows: list[Cells] = []
        size, most = 0, min(_ROWS, batch_size(database) or _ROWS)
        with database.read() as connection:
            if last := connection.execute(ahead.offset(most - 1).limit(1)).first():
                query = query.where(sa.tuple_(*key) <= tuple(last))
            with connection.execute(query, execution_options={"yield_per": 20}) as found:
                for row in found.mappings():
                    rows.append(row)
                    size += sum(len(row[name]) for name in sealed.codecs)
                    if size > _BYTES or len(rows) == most:
                        return rows, tuple(row[part.name] for part in key)
        return rows, tuple(last) if last else None


def _resealed(cipher: Cipher, sealed: SealedColumns, row: Cells) -> dict[str, Any]:
    try:
        return sealed.reseal(cipher, row)
    except (InvalidTag, ValueError):
        which = "/".join(str(row[part.name]) for part in sealed.table.primary_key)
        raise UnusableDatabaseError(
            f"The row {which} is damaged. Delete it from the table {sealed.table.name}"
        ) from None
