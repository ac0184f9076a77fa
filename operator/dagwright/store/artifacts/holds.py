"""What keeps an artifact: each stored value, and each cache entry, that names it.

A hold is written and deleted together with its value. The exception is a value that is overwritten by one that names no
artifact, since that would cost every write a statement. Its holds last as long as its instance's other values.
Rendered fields hold nothing: each instance of a mapped task may repeat the same long list, which an XCom holds already.
"""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from dagwright.core.artifacts import ids_in
from dagwright.core.records import UNMAPPED, ValueKind
from dagwright.store.tables import artifact_holds

_GROUP = ("run_id", "kind", "task", "map_index")
# A cache entry's holds have its key, and this in place of a value's group.
_CACHE = {"run_id": 0, "kind": ValueKind.XCOM, "task": "", "map_index": UNMAPPED}

OF_EMPTIED_GROUP = artifact_holds.delete().where(*(artifact_holds.c[name] == sa.bindparam(name) for name in _GROUP))
OF_DROPPED_VALUE = OF_EMPTIED_GROUP.where(artifact_holds.c.key == sa.bindparam("key"))


def hold_named_artifacts(connection: sa.Connection, values: Sequence[dict[str, Any]]) -> None:
    """Each row has the key of a value, and the `Value` that is about to be written there."""
    for row in values:
        if row["kind"] is not ValueKind.RENDERED and (ids := ids_in(row["value"].text)):
            _replace(connection, {name: row[name] for name in (*_GROUP, "key")}, ids, row["value"].at)


def hold_for_cache(connection: sa.Connection, key: str, ids: Collection[str], at: float) -> None:
    _replace(connection, _CACHE | {"key": key}, ids, at)


def release_for_cache(connection: sa.Connection, keys: Collection[str]) -> None:
    connection.execute(OF_DROPPED_VALUE, [_CACHE | {"key": key} for key in keys])


def _replace(connection: sa.Connection, holder: dict[str, Any], ids: Collection[str], at: float) -> None:
    connection.execute(OF_DROPPED_VALUE, holder)
    if ids:
        connection.execute(artifact_holds.insert(), [holder | {"artifact": each, "at": at} for each in ids])
