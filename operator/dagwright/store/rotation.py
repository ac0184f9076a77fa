"""Encrypting all values with another key, while the operator runs.

1. The database names the new key for new values, and still lists the old ones. No write with an old key can follow.
2. The values are encrypted again, a few in each transaction.
3. The database stops listing the old keys.

After a crash at any point, every value can be read with the keys that are listed, and a new start finishes the work.
"""

from typing import Any

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from dagwright.store.changes import ValueGroup
from dagwright.store.database import Database, read_leadership
from dagwright.store.encryption import ID_BYTES, id_of, split_ids
from dagwright.store.schema import UnusableDatabaseError
from dagwright.store.tables import leadership, values

_ROWS = 500
_BYTES = 2 * 2**20
_PLACE = list(values.primary_key)
# A value that a task has changed since it was read has the new key already.
_RESEAL = (
    values.update()
    .where(*(column == sa.bindparam(f"old_{column.name}") for column in (*_PLACE, values.c.sealed)))
    .values(sealed=sa.bindparam("new"))
)


def check_rotatable(database: Database) -> None:
    database.check_keys(database.look()[1])
    database.check_schema()


def rotate(database: Database, key: bytes) -> int:
    """Encrypts all values with `key`, and returns their number. A running operator must be able to find that key."""
    check_rotatable(database)
    database.add_keys([key])
    new = database.cipher.current = id_of(key)
    with database.alone() as connection:
        listed = b"".join(dict.fromkeys([new, *split_ids(read_leadership(connection)[1])]))
        connection.execute(leadership.update().values(key_check=listed))
    count = 0
    rows = _next_rows(database, new, None)
    while True:
        resealed = [_resealed(database, row) for row in rows]
        with database.alone() as connection:
            if read_leadership(connection)[1] != listed:
                raise UnusableDatabaseError("Another rotation or a restore came in between. Nothing is lost: try again")
            if not rows:
                connection.execute(leadership.update().values(key_check=new))
                return count
            connection.execute(_RESEAL, resealed)
        count += len(rows)
        rows = _next_rows(database, new, rows[-1])


def _next_rows(database: Database, new: bytes, after: Any) -> list[Any]:
    stale = sa.func.substr(values.c.sealed, 1, ID_BYTES, type_=sa.LargeBinary) != new
    query = sa.select(*_PLACE, values.c.sealed).where(stale).order_by(*_PLACE).limit(_ROWS)
    if after is not None:
        query = query.where(sa.tuple_(*_PLACE) > tuple(after)[:-1])
    rows, size = [], 0
    with database.read() as connection, connection.execute(query, execution_options={"yield_per": 20}) as found:
        for row in found:
            rows.append(row)
            if (size := size + len(row.sealed)) > _BYTES:
                break
    return rows


def _resealed(database: Database, row: Any) -> dict[str, Any]:
    place = ValueGroup(row.run_id, row.kind, row.task, row.map_index).place(row.key)
    try:
        sealed = database.cipher.seal(database.cipher.open(row.sealed, place), place)
    except InvalidTag:
        raise UnusableDatabaseError(f"The value {place} is damaged. Delete it from the table {values.name}") from None
    return {f"old_{name}": cell for name, cell in row._asdict().items()} | {"new": sealed}
