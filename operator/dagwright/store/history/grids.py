"""The state and the duration of each task in each of a Dag's runs."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from dagwright.api.runs import Durations, GetDurations, GetGrid, Grid, GridRow, RunRow, TaskDurations, TasksByRuns
from dagwright.core.plan import Plan
from dagwright.core.trigger_rules import summary
from dagwright.resources.status import State
from dagwright.store.history.durations import TASK_TOOK
from dagwright.store.history.outlines import current_version
from dagwright.store.history.reading import RUN_ROWS, Reader
from dagwright.store.history.run_filters import dated_and_undated
from dagwright.store.tables import instances, runs

_I = instances.c


@dataclass(frozen=True)
class _Table:
    runs: list[RunRow]
    next: int | None
    plan: Plan | None
    tasks: list[str]
    total_rows: int

    @property
    def cells(self) -> sa.ColumnElement[bool]:
        return _I.run_id.in_([run.id for run in self.runs]) & _I.task.in_(self.tasks)


def grid(reader: Reader, query: GetGrid) -> Grid:
    table = _table(reader, query)
    states, plan = _states(reader, table), table.plan
    rows = [
        GridRow(name, plan.tasks[name].group if name in plan.tasks else None, name in plan.expansions, states[name])
        for name in table.tasks
        if plan
    ]
    return Grid(table.runs, table.next, rows, table.total_rows)


def durations(reader: Reader, query: GetDurations) -> Durations:
    table = _table(reader, query)
    states = _states(reader, table)
    timed = sa.select(_I.run_id, _I.task, TASK_TOOK).where(table.cells).group_by(_I.run_id, _I.task)
    took = {(run_id, task): seconds for run_id, task, seconds in reader.connection.execute(timed).all()}
    rows = [TaskDurations(name, states[name], [took.get((run.id, name)) for run in table.runs]) for name in table.tasks]
    return Durations(table.runs, table.next, rows, table.total_rows)


def _table(reader: Reader, query: TasksByRuns[Any]) -> _Table:
    """The newest version gives the rows. Tasks that only older runs had come after its own."""
    found, following = _runs_by_date(reader, query)
    samples = {run.version: run.id for run in sorted(found, key=lambda run: run.id) if run.version}
    newest = max(samples, key=samples.__getitem__, default=None)
    plan = reader.plan(newest or current_version(reader.connection, reader.namespace, query.dag))
    if plan is None:
        return _Table(found, following, None, [], 0)
    named = sa.select(_I.task).distinct().where(_I.run_id.in_(samples.values()))
    older = set(reader.connection.scalars(named)) - plan.tasks.keys() if len(samples) > 1 else set()
    names = [name for name in (*plan.in_order, *sorted(older)) if query.task.lower() in name.lower()]
    return _Table(found, following, plan, names[query.first_row : query.first_row + query.rows], len(names))


def _states(reader: Reader, table: _Table) -> dict[str, list[State | None]]:
    found: dict[tuple[int, str], set[State]] = defaultdict(set)
    cells = sa.select(*_I["run_id", "task", "state"]).distinct().where(table.cells)
    for run_id, task, state in reader.connection.execute(cells).all():
        found[run_id, task].add(state)
    return {
        task: [summary(found[run.id, task]) if (run.id, task) in found else None for run in table.runs]
        for task in table.tasks
    }


def _runs_by_date(reader: Reader, query: TasksByRuns[Any]) -> tuple[list[RunRow], int | None]:
    """A page of runs, the latest first, and the next page's `before`.

    A run that has not come as far as getting a logical date is placed by its creation.
    """
    dated, undated = dated_and_undated(reader.zone_of(query.dag), query.start, query.end)
    if query.before is not None:
        cursor = reader.all(RunRow, RUN_ROWS.where(reader.here, runs.c.id == query.before))
        if not cursor:
            return [], None
        [last] = cursor
        dated &= sa.tuple_(runs.c.logical_date, runs.c.id) < _place(last)
        undated &= runs.c.created_at < last.logical_date.timestamp() if last.logical_date else runs.c.id < last.id
    rows = RUN_ROWS.where(reader.here, runs.c.dag == query.dag, *([runs.c.phase == query.phase] if query.phase else []))
    rows = rows.order_by(runs.c.logical_date.desc(), runs.c.id.desc()).limit(query.limit + 1)
    found = [run for part in (dated, undated) for run in reader.all(RunRow, rows.where(part))]
    found.sort(key=_place, reverse=True)
    return found[: query.limit], found[query.limit - 1].id if len(found) > query.limit else None


def _place(run: RunRow) -> tuple[datetime, int]:
    return run.logical_date or datetime.fromtimestamp(run.created_at, UTC), run.id
