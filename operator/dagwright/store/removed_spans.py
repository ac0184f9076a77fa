"""Which logical dates had runs that have since been deleted, so that a backfill does not take them for never run.

Only the first and the last date are kept, for a Dag's schedule and for each of its backfills.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from dagwright.core.backfilling import RemovedSpan
from dagwright.core.records import INTERVAL_RUNS
from dagwright.store.changes import upsert
from dagwright.store.database import Database
from dagwright.store.tables import removed_spans, runs

_SPAN = removed_spans.c


def extend(database: Database, run_ids: Collection[int]) -> None:
    """Adds the dates of runs that are about to be deleted.

    A PostgreSQL that is too full for this must still be able to delete. The Dag's next deletion then extends the span.
    """
    source = runs.c.namespace, runs.c.dag, runs.c.backfill
    dates = sa.func.min(runs.c.logical_date), sa.func.max(runs.c.logical_date)
    leaving = sa.select(*source, *dates).where(runs.c.id.in_(run_ids), runs.c.run_type.in_(INTERVAL_RUNS))
    with suppress(sa.exc.OperationalError), database.delete() as connection:
        for namespace, dag, backfill, *span in connection.execute(leaving.group_by(*source)).all():
            key: dict[str, Any] = {"namespace": namespace, "dag": dag, "backfill": backfill or ""}
            span += connection.execute(sa.select(_SPAN.first, _SPAN.last).filter_by(**key)).first() or ()
            row = key | {"first": min(span), "last": max(span)}
            connection.execute(upsert(removed_spans, connection.dialect.name), row)


def of_dag(database: Database, namespace: str, dag: str) -> list[RemovedSpan]:
    with database.read() as connection:
        return read(connection, namespace, dag)


def read(connection: sa.Connection, namespace: str, dag: str) -> list[RemovedSpan]:
    found = connection.execute(sa.select(_SPAN.first, _SPAN.last).filter_by(namespace=namespace, dag=dag))
    return [RemovedSpan(*row) for row in found]
