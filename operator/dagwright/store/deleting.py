"""Deleting what finished runs have stored, in transactions small enough for the reserve of a full volume.

`pruning.py` chooses the runs. Each transaction checks again that they are finished, since an action may reopen one.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from dagwright.store import removed_spans
from dagwright.store.database import Database
from dagwright.store.tables import artifact_holds, attempts, instances, logs, runs, values
from dagwright.store.volume import PAGE_BYTES
from dagwright.store.write_lock import POLL_SECONDS

# Instances go last, so that a run which still has any rows has some of those.
HISTORY_TABLES = (logs, values, artifact_holds, attempts, instances)
# With the DagRun of a disposable run still there, retention needs the run's row to find and delete it.
ROW_CAN_GO = runs.c.removed | ~runs.c.disposable | runs.c.uid.is_(None)


def delete_runs(database: Database, run_ids: Collection[int]) -> None:
    """Deletes the history of these runs.

    A run whose row outlasts a transaction loses its version, which marks its history as gone. So if this is
    interrupted, no action can reopen a run that has only some of its rows, and a later call deletes the rest.
    """
    removed_spans.extend(database, run_ids)
    is_done = False
    while not is_done:
        with database.delete() as connection:
            finished = _still_finished(connection, run_ids)
            if is_done := _delete_batch(connection, HISTORY_TABLES, finished, batch_size(database)):
                connection.execute(runs.delete().where(runs.c.id.in_(finished), ROW_CAN_GO))
            left = runs.c.id.in_(finished), runs.c.version.is_not(None)
            connection.execute(runs.update().where(*left).values(version=None))


def delete_rows(database: Database, table: sa.Table, run_ids: Collection[int]) -> None:
    """Deletes the logs, or the values, of these runs, and keeps the rest of their history."""
    is_done, tables = not run_ids, [artifact_holds, values] if table is values else [table]
    is_noted = is_done or table is not values or _note_values_pruned(database, run_ids)
    while not is_done:
        with database.delete() as connection:
            is_done = _delete_batch(connection, tables, _still_finished(connection, run_ids), batch_size(database))
    if not is_noted:
        _note_values_pruned(database, run_ids)


def _note_values_pruned(database: Database, run_ids: Collection[int]) -> bool:
    """So that no rerun takes over results without their XComs. False if there is no room for that yet."""
    with suppress(sa.exc.OperationalError):
        with database.delete() as connection:
            finished = _still_finished(connection, run_ids)
            connection.execute(runs.update().where(runs.c.id.in_(finished)).values(values_pruned=True))
        return True
    return False


def reclaim_space(database: Database) -> None:
    """Makes the space of deleted rows available for anything, and not only for new rows.

    SQLite's file shrinks, unless it was created without `auto_vacuum`. PostgreSQL is vacuumed.
    """
    if database.volume is None:
        _vacuum(database)
        return
    while _can_shrink(database):
        with database.delete() as connection:
            for _ in range(batch_size(database) or 1):  # The driver stops this pragma after its first page.
                connection.exec_driver_sql("PRAGMA incremental_vacuum(1)")
        let_others_write()
    database.checkpoint()


def let_others_write() -> None:
    """Pauses between transactions, for long enough that another process which waits for the write lock gets it."""
    time.sleep(2 * POLL_SECONDS)


def _vacuum(database: Database) -> None:
    """A table's first vacuum needs a little room itself, so one that fails does not stop the others."""
    failure = None
    with database.read() as connection:
        driver: Any = connection.connection.driver_connection  # VACUUM cannot run in a transaction.
        for table in (*HISTORY_TABLES, runs):
            try:
                driver.execute(f"VACUUM {table.name}")
            except connection.dialect.loaded_dbapi.OperationalError as error:
                failure = failure or sa.exc.OperationalError("VACUUM", None, error)
    if failure:
        raise failure


def _can_shrink(database: Database) -> bool:
    with database.read() as connection:
        return all(connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("auto_vacuum", "freelist_count"))


def batch_size(database: Database) -> int | None:
    """How many rows half of the reserve has room to delete, if each changes a page of its table and one of an index.

    PostgreSQL gets no limit. There deleting needs no room, while marking a run as partly deleted would.
    """
    return max(1, database.volume.reserve_size // 2 // (2 * PAGE_BYTES)) if database.volume else None


def _still_finished(connection: sa.Connection, run_ids: Collection[int]) -> list[int]:
    return list(connection.scalars(sa.select(runs.c.id).where(runs.c.id.in_(run_ids), runs.c.finished_at.is_not(None))))


def _delete_batch(connection: sa.Connection, tables: Sequence[sa.Table], run_ids: list[int], size: int | None) -> bool:
    """Deletes up to `size` rows of these runs, from one table after another. True if none is left."""
    for table in tables:
        run_id, *rest = key = list(table.primary_key)
        in_order = sa.select(*key).where(run_id.in_(run_ids)).order_by(*key)
        first_kept = None if size is None else connection.execute(in_order.offset(size).limit(1)).first()
        whole = [each for each in run_ids if first_kept is None or each < first_kept.run_id]
        deleted = connection.execute(table.delete().where(run_id.in_(whole))).rowcount
        size = None if size is None else size - deleted
        if first_kept is not None:
            connection.execute(
                table.delete().where(run_id == first_kept.run_id, sa.tuple_(*rest) < tuple(first_kept)[1:])
            )
            return False
    return True
