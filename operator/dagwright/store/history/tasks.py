"""Queries about the tasks of one run."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from dagwright.api.errors import MissingError
from dagwright.api.runs import RunRow
from dagwright.api.tasks import (
    AttemptPage,
    AttemptRow,
    GetRunDetail,
    GetTask,
    GetTimeline,
    InstancePage,
    InstanceRow,
    ListAttempts,
    ListInstances,
    RunDetail,
    TaskDetail,
    TaskRow,
    Timeline,
    TimelineRow,
)
from dagwright.api.xcoms import ListXComs
from dagwright.core.plan import Plan
from dagwright.core.records import UNMAPPED, ValueKind
from dagwright.core.trigger_rules import summary
from dagwright.resources.problems import suggestion
from dagwright.resources.status import SETTLED, State
from dagwright.store import tables
from dagwright.store.history.durations import BEGAN, ENDED
from dagwright.store.history.reading import RUN_ROWS, Reader, Row, Run, select_view
from dagwright.store.history.xcoms import xcoms
from dagwright.store.sealing import SEALED
from dagwright.store.values import open_value

_I, _A = tables.instances.c, tables.attempts.c
_INSTANCES = select_view(InstanceRow)
_ATTEMPTS = select_view(AttemptRow)
_LATER_ATTEMPTS = _ATTEMPTS.where(
    *(_A[name] == sa.bindparam(name) for name in ("run_id", "task", "map_index")), _A.number > sa.bindparam("after")
).order_by(_A.number)
# Counting down from here gives every map index ten digits, and the first instance the greatest text.
_COUNTDOWN = 9_000_000_000
_SOURCE = sa.cast(sa.literal_column(str(_COUNTDOWN), sa.BigInteger) - _I.map_index, sa.Text) + sa.case(
    (_I.key_id.is_(None), "-"), else_="+"
)
_FOLDED = sa.select(
    _I.task,
    _I.state,
    sa.func.count(),
    sa.func.max(_I.tries),
    # Joined, so that all come from one instance: its reason, what decrypting its message needs, and that message.
    sa.func.max(_I.reason + "\n" + sa.case((_I.message == "", ""), else_=_SOURCE + _I.message)),
    *map(sa.func.min, (_I.queued_at, _I.started_at, BEGAN)),
    *map(sa.func.max, (_I.finished_at, ENDED)),
).group_by(_I.task, _I.state)
_MOST_NAMED = 5


def run(reader: Reader, query: GetRunDetail) -> RunDetail:
    found = reader.find(query.run)
    given = sa.select(*tables.runs.c["id", "key_id", "conf", "actions"]).where(tables.runs.c.id == found.id)
    row = reader.connection.execute(given).mappings().first() or {"key_id": None, "conf": "{}", "actions": "[]"}
    params, actions = (SEALED[tables.runs].open(reader.database.cipher, row, name) for name in ("conf", "actions"))
    plan = reader.plan(found.version)
    return RunDetail(found.row, params, actions, _folded(reader, found, plan) if plan else [])


def instances(reader: Reader, query: ListInstances) -> InstancePage:
    where = _within(reader, reader.find(query.run), tables.instances, query.task)
    where += [_I.state.in_(query.states)] if query.states else []
    page = _INSTANCES.where(*where).order_by(_I.task, _I.map_index).offset(query.offset).limit(query.limit)
    return InstancePage(reader.all(InstanceRow, page), reader.count(tables.instances, *where))


def attempts(reader: Reader, query: ListAttempts) -> AttemptPage:
    where = _within(reader, reader.find(query.run), tables.attempts, query.task, query.map_index)
    page = _ATTEMPTS.where(*where).order_by(_A.created_at, _A.name).offset(query.offset).limit(query.limit)
    return AttemptPage(reader.all(AttemptRow, page), reader.count(tables.attempts, *where))


def timeline(reader: Reader, query: GetTimeline) -> Timeline:
    run_id = reader.find(query.run).id
    page = _INSTANCES.add_columns(_I.attempts).where(_I.run_id == run_id)
    page = page.order_by(_I.queued_at.nulls_last(), _I.task, _I.map_index).offset(query.offset).limit(query.limit)
    rows = []
    for row in reader.connection.execute(page).all():
        instance, tried = reader.view(InstanceRow, row), row.attempts
        which = {"run_id": run_id, "task": instance.task, "map_index": instance.map_index, "after": tried - 20}
        rows.append(TimelineRow(instance, reader.all(AttemptRow, _LATER_ATTEMPTS, **which) if tried else []))
    return Timeline(rows, reader.count(tables.instances, _I.run_id == run_id))


def task(reader: Reader, query: GetTask) -> TaskDetail:
    run, task, map_index, attempt = query.run, query.task, query.map_index, query.attempt
    found = reader.find(run)
    plan = _plan_with(reader, found, task)
    where = _within(reader, found, tables.instances, task, map_index)
    failed_first = _INSTANCES.where(*where).order_by(_I.state != State.FAILED, _I.map_index).limit(1)
    instance = next(iter(reader.all(InstanceRow, failed_first)), None)
    if instance is None:
        raise MissingError(f"Task {task} of run {run} has no instance {map_index}")
    index = instance.map_index

    of_instance = _ATTEMPTS.where(*_within(reader, found, tables.attempts, task, index)).order_by(_A.number.desc())
    tried = reader.all(AttemptRow, of_instance.limit(100))
    chosen = next(iter(reader.all(AttemptRow, of_instance.where(_A.name == attempt)) if attempt else tried), None)
    if attempt and chosen is None:
        raise MissingError(f'Task {task} of run {run} has no attempt "{attempt}"')
    child = sa.select(_I.child).where(*where, _I.map_index == index).scalar_subquery()
    children = reader.all(RunRow, RUN_ROWS.where(reader.here, tables.runs.c.id == child))
    return TaskDetail(
        run=found.row,
        task=_folded(reader, found, plan, task)[0],
        description=plan.tasks[task].description,
        downstream=plan.downstream[task],
        instance=instance,
        why=_why(reader, found, plan, instance),
        attempts=tried[::-1],
        attempt=chosen,
        rendered=_rendered(reader, found, chosen) if chosen else {},
        xcoms=xcoms(reader, ListXComs(run=run, task=task, map_index=index)),
        child=children[0].ref if children else None,
    )


def _plan_with(reader: Reader, run: Run, task: str) -> Plan:
    plan = reader.plan(run.version)
    if plan is None:
        raise MissingError(f"Run {run.row.name} has not started, so it has no tasks. {run.row.message}".strip())
    if task not in plan.tasks:
        raise MissingError(f'Run {run.row.name} has no task "{task}".{suggestion(task, plan.tasks)}')
    return plan


def _within(reader: Reader, run: Run, table: sa.Table, task: str | None, map_index: int | None = None) -> list[Any]:
    if task is not None:
        _plan_with(reader, run, task)
    wanted = {"run_id": run.id, "task": task, "map_index": map_index}
    return [table.c[name] == value for name, value in wanted.items() if value is not None]


def _folded(reader: Reader, run: Run, plan: Plan, only: str | None = None) -> list[TaskRow]:
    query = _FOLDED.where(_I.run_id == run.id, *([_I.task == only] if only else []))
    groups: dict[str, dict[State, Row]] = defaultdict(dict)
    for row in reader.connection.execute(query).all():
        groups[row[0]][row[1]] = row
    folded = [_fold(plan, name, groups[name]) for name in plan.tasks if name in groups]
    for task in folded:
        task.message = task.message and _open_folded_message(reader, run, task.name, task.message)
    return folded


def _open_folded_message(reader: Reader, run: Run, task: str, text: str) -> str:
    """`text` is `_SOURCE`, and then the message as it is stored."""
    countdown, mark, stored = text[:10], text[10], text[11:]
    row = {"run_id": run.id, "task": task, "map_index": _COUNTDOWN - int(countdown), "key_id": mark, "message": stored}
    return stored if mark == "-" else str(SEALED[tables.instances].open(reader.database.cipher, row, "message"))


def _fold(plan: Plan, name: str, rows: dict[State, Row]) -> TaskRow:
    """`rows` has one for each state that the task's instances are in."""
    _, state, count, tries, words, queued, started, began, finished, ended = next(iter(rows.values()))
    counts = {state: count}
    if len(rows) > 1:
        state = summary(rows.keys())
        _, states, *columns = zip(*rows.values(), strict=True)
        counts, tries, words = dict(zip(states, columns[0], strict=True)), max(columns[1]), rows[state][4]
        queued, started, began = (min(filter(None, times), default=None) for times in columns[3:6])
        finished, ended = (max(filter(None, times), default=None) for times in columns[6:])
    task = TaskRow.of_plan(plan, name)
    task.state, task.counts, task.tries = state, counts, tries
    task.reason, _, task.message = words.partition("\n")
    task.queued_at, task.started_at, task.finished_at = queued, started, finished if state in SETTLED else None
    task.took = ended - began if began and ended else None
    return task


def _why(reader: Reader, run: Run, plan: Plan, instance: InstanceRow) -> str:
    """Explains the instance's state. The engine stores no reason for a task it has not reached, so one is derived."""
    if instance.message or instance.state is not State.PENDING:
        return instance.message or instance.reason
    name = instance.task
    unsettled = sa.select(_I.task).distinct().where(_I.run_id == run.id, _I.state.not_in(SETTLED))
    open_tasks = set(reader.connection.scalars(unsettled))
    open_items = set(reader.connection.scalars(unsettled.where(_I.map_index == instance.map_index)))
    work = [other for other, task in plan.tasks.items() if not task.final] if plan.tasks[name].final else []
    before = dict.fromkeys([*plan.deciders[name], *plan.guards[name], *work])
    awaited = [other for other in before if other in (open_items if plan.together(name, other) else open_tasks)]
    if awaited:
        return f"Waiting for {_listed(awaited)}"
    if name in plan.expansions and plan.expansions[name].window and instance.map_index != UNMAPPED:
        return f"Waiting for a free place: {plan.expansions[name].name} has maxParallel {plan.expansions[name].window}"
    return run.row.message


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _rendered(reader: Reader, run: Run, attempt: AttemptRow) -> dict[str, Any]:
    values = tables.values
    where = _within(reader, run, values, attempt.task, attempt.map_index)
    query = values.select().where(*where, values.c.kind == ValueKind.RENDERED, values.c.key == attempt.name)
    row = reader.connection.execute(query.where(~values.c.sensitive)).first()
    return dict(json.loads(open_value(reader.database, row).text)) if row else {}
