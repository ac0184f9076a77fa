"""The tasks that are queued for a Pool."""

from collections.abc import Iterator

import sqlalchemy as sa

from dagwright.api.pools import GetPoolQueue, PoolQueue, QueuedTask
from dagwright.api.runs import ref_of
from dagwright.api.tasks import InstanceRow
from dagwright.resources.status import Phase, State
from dagwright.sdk.template_text import is_template
from dagwright.store.history.reading import INSTANCE_ROWS, Reader, Row
from dagwright.store.tables import attempts, instances, runs

_I, _A = instances.c, attempts.c
_MOST_MESSAGES = 5000
# An instance stays queued while its pod starts, and holds its slots then.
_HAS_SLOTS = sa.select(_A.number).where(*(_A[name] == _I[name] for name in ("run_id", "task", "map_index")))
_HAS_SLOTS = _HAS_SLOTS.where(_A.number == _I.attempts, _A.exited_at.is_(None))
_WAITS = _I.run_id == sa.bindparam("run_id"), _I.state == State.QUEUED, _HAS_SLOTS.scalar_subquery().is_(None)
_BY_TASK = sa.select(_I.task, sa.func.min(_I.map_index), sa.func.count(), sa.func.min(_I.queued_at))
_BY_TASK = _BY_TASK.where(*_WAITS).group_by(_I.task)


def queue(reader: Reader, query: GetPoolQueue) -> PoolQueue:
    # No namespace in the inner query, so that it reads the index of the few unfinished runs.
    unfinished = sa.select(runs.c.id).where(runs.c.finished_at.is_(None)).correlate(None)
    running = sa.select(*runs.c["id", "namespace", "name", "removed", "version", "counts"])
    running = running.where(runs.c.id.in_(unfinished), runs.c.phase == Phase.RUNNING)
    found = [
        task
        for run in reader.connection.execute(running).all()
        if run.namespace == reader.namespace and run.counts.get(State.QUEUED)
        for task in _queued_in(reader, run, query.pool)
    ]
    found.sort(key=lambda task: (-task.priority, task.since or 0, task.run, task.task))
    return PoolQueue(found[query.offset : query.offset + query.limit], len(found))


def _queued_in(reader: Reader, run: Row, pool: str) -> Iterator[QueuedTask]:
    plan, ref = reader.plan(run.version), ref_of(run.name, run.id, run.removed)
    tasks = {name: task for name, task in plan.tasks.items() if task.pool and task.kind.has_attempts} if plan else {}
    if not any(task.pool == pool or is_template(task.pool) for task in tasks.values()):
        return
    for name, index, count, since in reader.connection.execute(_BY_TASK, {"run_id": run.id}).all():
        task = tasks.get(name)
        if task and task.pool == pool:
            yield QueuedTask(ref, name, index, count, task.pool_slots, task.priority, since)
        elif task and is_template(task.pool) and (own := _that_chose(reader, run, name, pool)):
            yield QueuedTask(ref, name, own[0].map_index, len(own), task.pool_slots, task.priority, own[0].queued_at)


def _that_chose(reader: Reader, run: Row, task: str, pool: str) -> list[InstanceRow]:
    """Until an attempt begins, only an instance's message has the Pool that its template has chosen."""
    waiting = INSTANCE_ROWS.where(*_WAITS, _I.task == task).order_by(_I.map_index).limit(_MOST_MESSAGES)
    return [each for each in reader.all(InstanceRow, waiting, run_id=run.id) if f'Pool "{pool}"' in each.message]
