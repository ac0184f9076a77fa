"""Queries about the versions of one Dag."""

import sqlalchemy as sa

from dagwright.api.errors import MissingError
from dagwright.api.tasks import TaskRow
from dagwright.api.versions import (
    RUNS_OF_A_PAGE,
    DagGraph,
    GetDagGraph,
    GetVersion,
    ListVersions,
    Version,
    VersionPage,
    VersionRow,
)
from dagwright.store.history.outlines import current_version
from dagwright.store.history.reading import Reader
from dagwright.store.tables import runs

_MOST_VERSIONS = 100


def versions(reader: Reader, query: ListVersions) -> VersionPage:
    older = [] if query.before is None else [runs.c.id < query.before]
    newest = sa.select(*runs.c["id", "version", "started_at"]).where(reader.here, runs.c.dag == query.dag, *older)
    newest = newest.order_by(runs.c.dag.desc(), runs.c.id.desc()).limit(RUNS_OF_A_PAGE + 1)
    found: dict[str, VersionRow] = {}
    current = current_version(reader.connection, reader.namespace, query.dag)
    if current and query.before is None:
        found[current] = VersionRow(current, 0, None, None)
    for count, (run_id, version, started_at) in enumerate(reader.connection.execute(newest).all()):
        if count == RUNS_OF_A_PAGE or (version and version not in found and len(found) == _MOST_VERSIONS):
            return VersionPage(list(found.values()), current, run_id + 1)
        if version:
            row = found.get(version) or found.setdefault(version, VersionRow(version, 0, None, None))
            row.runs += 1
            row.oldest_start, row.newest_start = started_at or row.oldest_start, row.newest_start or started_at
    return VersionPage(list(found.values()), current, None)


def version(reader: Reader, query: GetVersion) -> Version:
    digest, is_current = _find(reader, query.dag, query.version)
    if (spec := reader.spec(digest)) is None:
        raise _missing(query.dag, digest)
    return Version(digest, is_current, spec)


def graph(reader: Reader, query: GetDagGraph) -> DagGraph:
    digest, is_current = _find(reader, query.dag, query.version)
    if (plan := reader.plan(digest)) is None:
        raise _missing(query.dag, digest)
    return DagGraph(digest, is_current, [TaskRow.of_plan(plan, name) for name in plan.tasks])


def _find(reader: Reader, dag: str, wanted: str | None) -> tuple[str, bool]:
    """The digest, and whether it is the current one. All namespaces share one table, so it must be this Dag's."""
    current = current_version(reader.connection, reader.namespace, dag)
    if current and wanted in (None, current):
        return current, True
    used = sa.select(runs.c.id).where(runs.c.version == wanted, reader.here, runs.c.dag == dag).limit(1)
    if wanted is None or reader.connection.scalar(used) is None:
        raise _missing(dag, wanted)
    return wanted, False


def _missing(dag: str, digest: str | None) -> MissingError:
    if digest is None:
        return MissingError(f'The operator has accepted no version of a Dag "{dag}" yet')
    return MissingError(f'Dag {dag} has no version "{digest}". A version is kept for as long as a run has it')
