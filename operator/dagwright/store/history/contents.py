"""What a local history holds. A cluster has resources for this, and these answers have no bound."""

from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from dagwright.resources.status import Phase
from dagwright.store.database import Database
from dagwright.store.history.outlines import current_version
from dagwright.store.history.reading import Reader
from dagwright.store.tables import runs as table


class StoredDag(NamedTuple):
    """A Dag as its newest run had it."""

    name: str
    spec: str | None
    """JSON."""
    phase: Phase


def stored_dags(database: Database, namespace: str) -> list[StoredDag]:
    """The Dags that have history. It seeks from name to name in the index, as GROUP BY would read every run."""
    newest = sa.select(*table.c["dag", "version", "phase"]).where(table.c.namespace == namespace)
    newest = newest.order_by(table.c.dag.desc(), table.c.id.desc())
    query, earlier = newest.limit(1), newest.where(table.c.dag < sa.bindparam("dag")).limit(1)
    with database.read() as connection:
        found, spec = [], cache(Reader(database, connection, namespace).spec)
        row = connection.execute(query).first()
        while row:
            version = row.version or current_version(connection, namespace, row.dag)
            found.append(StoredDag(row.dag, spec(version), row.phase))
            row = connection.execute(earlier, {"dag": row.dag}).first()
    return found[::-1]


def namespaces(database: Database) -> list[str]:
    """Those that have history. Like `stored_dags`, it seeks in the index."""
    following = sa.select(sa.func.min(table.c.namespace)).where(table.c.namespace > sa.bindparam("after"))
    found = [""]
    with database.read() as connection:
        while name := connection.scalar(following, {"after": found[-1]}):
            found.append(name)
    return found[1:]
