"""What `dagwright db prune` removes: the history of finished runs by age, whatever their Dags' retention says."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import sqlalchemy as sa

from dagwright.core.records import DagRecord, RunType
from dagwright.core.versions import stored_plan
from dagwright.store import deleting, pruning, queries
from dagwright.store.database import Database
from dagwright.store.tables import dags, instances, logs, runs, values


class Part(Enum):
    """What to remove of each run."""

    HISTORY = auto()
    LOGS = auto()
    VALUES = auto()


@dataclass
class Pruned:
    """What was removed of one Dag, or would be."""

    namespace: str
    dag: str
    runs: int = 0
    value_bytes: int = 0
    log_bytes: int = 0
    kept: int = 0
    """Runs that are old enough, but that other work depends on."""


def prune(
    database: Database, before: float, namespace: str | None, dag: str | None, part: Part, dry_run: bool
) -> Iterator[Pruned]:
    """Prunes the runs that ended before that moment, one Dag at a time."""
    for key in pruning.dags_with_history(database):
        if namespace in (None, key[0]) and dag in (None, key[1]):
            pruned = Pruned(*key)
            _prune_dag(database, pruned, runs.c.finished_at < before, part, dry_run)
            if pruned.runs or pruned.kept:
                yield pruned


def _prune_dag(database: Database, pruned: Pruned, is_old: sa.ColumnElement[bool], part: Part, dry_run: bool) -> None:
    key = pruned.namespace, pruned.dag
    table = {Part.LOGS: logs, Part.VALUES: values}.get(part)
    if table is None:
        record = queries.first(database, DagRecord, dags.c.namespace == key[0], dags.c.name == key[1])
        chosen = is_old & (deleting.ROW_CAN_GO | pruning.has_rows(instances))
        exists = record is not None and record.version is not None
        batches = pruning.unneeded_runs(database, *key, chosen, exists, _ahead_of_schedule(database, record))
    else:
        chosen = is_old & pruning.has_rows(table)
        batches = pruning.finished_runs(database, *key, chosen)
    with database.read() as connection:
        old = connection.scalar(sa.select(sa.func.count()).where(queries.of_dag(*key), chosen)) or 0
    for run_ids in batches:
        pruned.runs += len(run_ids)
        if part is not Part.LOGS:
            pruned.value_bytes += _total(database, values.c.size, run_ids)
        if part is not Part.VALUES:
            pruned.log_bytes += _total(database, logs.c.stored, run_ids)
        if dry_run:
            continue
        if table is None:
            deleting.delete_runs(database, run_ids)
        else:
            deleting.delete_rows(database, table, run_ids)
        deleting.let_others_write()
    pruned.kept = max(0, old - pruned.runs)


def _ahead_of_schedule(database: Database, dag: DagRecord | None) -> set[int]:
    """The backfilled runs of intervals that the schedule has yet to catch up on. It would run those again."""
    version = queries.version(database, dag.version) if dag and dag.version and dag.scheduled_since else None
    schedule = stored_plan(version).spec.schedule if version else None
    if not (dag and schedule and schedule.catchup):
        return set()
    query = sa.select(runs.c.id).where(queries.of_dag(dag.namespace, dag.name), runs.c.run_type == RunType.BACKFILL)
    with database.read() as connection:
        return set(connection.scalars(query.where(runs.c.interval_end > dag.watermark) if dag.watermark else query))


def _total(database: Database, column: sa.Column[int], run_ids: list[int]) -> int:
    with database.read() as connection:
        return int(connection.scalar(sa.select(sa.func.sum(column)).where(column.table.c.run_id.in_(run_ids))) or 0)
