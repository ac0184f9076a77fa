"""Encrypting and decrypting the columns that `tables.py` marks, in rows that have other columns in the clear.

A cell is tied to its table, its column and its row's primary key. In a text column it is stored as base64. The row's
`key_id` names the key. It is null if the row is in the clear: because it has nothing to hide, or because schema 0001
wrote it and `resealing.py` has not reached it yet.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from dagwright.store.columns import Codec
from dagwright.store.encryption import OVERHEAD, Cipher
from dagwright.store.tables import metadata

Cells = Mapping[Any, Any]

# Most rows have no message, params, actions or results. They cost no time and no room.
_EMPTY = ("", "{}", "[]", "null")


class SealedColumns:
    """The encrypted columns of one table. Each method takes a row with its primary key and its `key_id`."""

    def __init__(self, table: sa.Table) -> None:
        self.table = table
        self.codecs: dict[str, Codec] = {each.name: each.info["codec"] for each in table.c if "codec" in each.info}
        self._key = [column.name for column in table.primary_key]

    @property
    def key_id(self) -> sa.ColumnElement[bytes]:
        return self.table.c.key_id

    @property
    def has_content(self) -> sa.ColumnElement[bool]:
        columns = (self.table.c[name] for name in self.codecs)
        return sa.or_(*(each.not_in(_EMPTY) if isinstance(each.type, sa.Text) else sa.true() for each in columns))

    def place(self, row: Cells, name: str) -> str:
        return "/".join([self.table.name, name, *[str(row[part]) for part in self._key]])

    def seal(self, cipher: Cipher, row: dict[str, Any]) -> dict[str, Any]:
        """Changes a record's fields into the row to store. Call it in a write transaction, which knows the key."""
        try:
            for name, codec in self.codecs.items():
                row[name] = codec.encode(row[name])
        except (TypeError, ValueError, RecursionError) as error:
            raise sa.exc.StatementError(f"A row of {self.table.name} cannot be stored", None, None, error) from error
        return self._encrypt(cipher, row)

    def open(self, cipher: Cipher, row: Cells, name: str) -> Any:
        """One field of a stored row."""
        return self.codecs[name].decode(self._decrypt(cipher, row, name))

    def open_row(self, cipher: Cipher, row: Cells) -> dict[str, Any]:
        """A whole stored row as a record's fields."""
        fields = {**row, **{name: self.open(cipher, row, name) for name in self.codecs}}
        del fields["key_id"]
        return fields

    def reseal(self, cipher: Cipher, row: Cells) -> dict[str, Any]:
        """The cells that put a stored row under the current key."""
        sealed = self._encrypt(cipher, {**row, **{name: self._decrypt(cipher, row, name) for name in self.codecs}})
        return {name: sealed[name] for name in (*self.codecs, "key_id")}

    def _encrypt(self, cipher: Cipher, row: dict[str, Any]) -> dict[str, Any]:
        row["key_id"] = None
        for name in self.codecs:
            if isinstance(cell := row[name], bytes):
                row[name] = cipher.seal(cell, self.place(row, name))
            elif cell not in _EMPTY:
                row[name] = b2a_base64(cipher.seal(cell.encode(), self.place(row, name)), newline=False).decode()
            else:
                continue
            row["key_id"] = cipher.current
        return row

    def _decrypt(self, cipher: Cipher, row: Cells, name: str) -> str | bytes:
        cell: str | bytes = row[name]
        if row["key_id"] is None:
            return cell
        if isinstance(cell, bytes):
            return cipher.open(cell, self.place(row, name))
        return cell if cell in _EMPTY else cipher.open(a2b_base64(cell), self.place(row, name)).decode()


SEALED = {table: SealedColumns(table) for table in metadata.tables.values() if "key_id" in table.c}


def clear_length(column: sa.Column[str]) -> sa.ColumnElement[int]:
    """The length of a cell before it was encrypted, for a table that has one encrypted column."""
    decoded = sa.func.length(sa.func.rtrim(column, "="), type_=sa.Integer) * 3 // 4
    return sa.case((column.table.c.key_id.is_(None), sa.func.length(column)), else_=decoded - OVERHEAD)
