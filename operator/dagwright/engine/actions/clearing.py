"""`clear`: running tasks again, on the run's version of its Dag or on the newest."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from dagwright.core import clearing
from dagwright.core.params import resolve_params
from dagwright.core.records import UNMAPPED, Instance, ValueKind
from dagwright.engine.actions.steps import amount, go_on, refusal, some, take_back
from dagwright.engine.state import Run
from dagwright.resources.dagrun import Action
from dagwright.resources.problems import InvalidError

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_OUTDATED = (
    "The run keeps its own version of the Dag, which has changed since. "
    "For the new one, set latestVersion (--latest-version) once the run has finished"
)


def clear(engine: "Engine", run: Run, action: Action) -> str:
    newer = run.dag.plan if action.latest_version else run.plan
    if action.latest_version and not run.finished:
        raise refusal("Only a finished run can change to the Dag's newest version")
    if newer is None:
        raise refusal("The Dag is gone or broken, so it has no newest version")
    try:
        resolve_params(newer.spec, run.record.conf)
    except InvalidError as error:
        raise refusal(f"The run's params do not fit the newest version: {error}") from None
    cleared = clearing.with_cleanups(run.progress, some(clearing.chosen(run.progress, action)))
    # A task whose lists may come out differently, or that has another shape now, starts from one new instance.
    anew = {name for name in run.plan.tasks | newer.tasks if not clearing.keeps_its_shape(run.plan, newer, name)}
    anew.update(_to_expand_again(run, cleared, newer is not run.plan))
    take_back(engine, run, cleared.union(instance for instance in run.progress if instance.task in anew))
    instances = [instance for instance in run.progress if instance.task not in anew]
    fresh = [_replace(engine, run, name) for name in sorted(anew)]
    fresh = [instance for instance in fresh if instance.task in newer.tasks]
    kept = {expansion.name: items for expansion, items in run.items.items() if expansion.members[0] not in anew}
    run.items = {expansion: kept[expansion.name] for expansion in newer.expansions.values() if expansion.name in kept}
    changed = {*(instance for instance in cleared if instance.task not in anew), *fresh}
    if newer is not run.plan:
        run.plan, run.record.version = newer, run.dag.record.version
        run.parallel.clear()
        engine.tasks.track(run, instances + fresh)
        take_back(engine, run, more := clearing.with_cleanups(run.progress, changed) - changed)
        changed |= more
    go_on(engine, run, instances + fresh, changed)
    is_outdated = run.dag.record.version not in (None, run.record.version)
    return f"Cleared {amount(cleared)}" + (f". {_OUTDATED}" if is_outdated else "")


def _to_expand_again(run: Run, cleared: set[Instance], is_edited: bool) -> Iterable[str]:
    names = {instance.task for instance in cleared}
    may_end_otherwise = any(not run.plan.tasks[name].final for name in names)
    for expansion in list(run.items):
        whole = all(cleared.issuperset(run.progress.instances(name).values()) for name in expansion.members)
        is_outdated = is_edited or (may_end_otherwise and run.plan.tasks[expansion.members[0]].final)
        if whole and (is_outdated or names & (run.plan.ancestors(*expansion.members) - set(expansion.members))):
            yield from expansion.members


def _replace(engine: "Engine", run: Run, name: str) -> Instance:
    """Drops a task's instances. The new one counts on from them, so that no pod's name is used twice."""
    changes, new = engine.journal.changes, Instance(run.record.id, name)
    if expansion := run.plan.expansions.get(name):
        changes.empty(run.values(ValueKind.EXPANSION, expansion.name, UNMAPPED))
    for old in run.progress.instances(name).values() if name in run.plan.tasks else ():
        changes.drop(old)
        for kind in (ValueKind.XCOM, ValueKind.STATE):
            changes.empty(run.values(kind, *old.key))
        new.tries, new.attempts = max(new.tries, old.tries), max(new.attempts, old.attempts)
        new.clears = max(new.clears, old.clears + 1)
    return new
