"""Giving a mapped task or group its instances, as long as the operator has the memory for them.

Waiting instances may be waiting for the very ones that would be held back. So they count only against more of their
kind, and not against a run that one of them is known to wait for.
"""

import json
from functools import partial
from typing import TYPE_CHECKING

from dagwright.core.failures import TaskError
from dagwright.core.mapping import Items
from dagwright.core.plan import Expansion
from dagwright.core.records import UNMAPPED, Value, ValueKind
from dagwright.engine.facts import facts_of, lists_of
from dagwright.engine.state import Run
from dagwright.engine.xcoms import RunLookups
from dagwright.resources.status import State

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

# Of the limit. Up to this size, an expansion never waits.
_SMALL = 0.01
_ASK_AGAIN = 30
_ACTIVE = State.QUEUED, State.RUNNING, State.UP_FOR_RETRY


def expand(engine: "Engine", run: Run, expansion: Expansion) -> None:
    engine.tasks.prepare(run, expansion, partial(_expand, engine, run, expansion))


async def _expand(engine: "Engine", run: Run, expansion: Expansion) -> None:
    placeholder, limits = run.progress.instances(expansion.roots[0])[UNMAPPED], engine.settings.limits
    facts, lookups = await facts_of(engine, run, placeholder), RunLookups(engine, run, placeholder)
    lists = await lists_of(engine.renderer, expansion, facts, lookups, run.owner)
    items, now = Items(*lists), engine.background.now()
    if items.count > (most := limits.mapped_instances):
        raise TaskError("TooManyInstances", f"{items.count:,} items are over the limit of {most:,}")
    if (size := items.count * len(expansion.members)) > (most := limits.active_instances):
        raise TaskError("TooManyInstances", f"The items make {size:,} instances, over the limit of {most:,}")
    must_wait = size > most * _SMALL and _count(engine, _rivals(run, expansion)) >= most
    group, text = run.values(ValueKind.EXPANSION, expansion.name, UNMAPPED), json.dumps(lists)
    if items.count and not must_wait:
        engine.quotas.reserve(run.record.namespace, group, {"": text})
    run.let_go(expansion)
    reason, message = "InstanceLimit", f"{expansion.name} waits until the operator has under {most:,} active instances"
    if placeholder.state is State.PENDING:
        if must_wait and placeholder.reason != reason:
            engine.reporter.announce(run.ref, reason, message)
        engine.tasks.move(run, placeholder, State.PENDING, *((reason, message) if must_wait else ()))
    if must_wait:
        run.hold(expansion, engine.background.at(now + _ASK_AGAIN, partial(expand, engine, run, expansion)))
        return
    if items.count:
        run.items[expansion], changes = items, engine.journal.changes
        changes.put(group, "", Value(text, now))
        for replaced in run.progress.expand(expansion, items.count):
            changes.drop(replaced)
    else:
        run.progress.abandon(expansion, State.SKIPPED, "NoItems", "There was nothing to map over")
    engine.tasks.advance(run)


def _rivals(run: Run, expansion: Expansion) -> tuple[State, ...]:
    tasks = (run.plan.tasks[name] for name in expansion.members)
    may_wait = any(task.wait or task.trigger or task.sensor or task.depends_on_past for task in tasks)
    return (*_ACTIVE, State.WAITING) if may_wait and run.record.id not in run.dag.blocker_ids else _ACTIVE


def _count(engine: "Engine", states: tuple[State, ...]) -> int:
    moving = (run for run in engine.runs.live.values() if run.started and not run.suspended)
    return sum(len(run.progress.in_state[state]) for run in moving for state in states)
