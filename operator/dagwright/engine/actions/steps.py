"""What actions are made of. Every refusal comes before the first change, so a refused action leaves no trace."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from dagwright.core.clearing import undone_by
from dagwright.core.failures import TaskError
from dagwright.core.records import Instance, Stop, ValueKind
from dagwright.engine.state import Run
from dagwright.resources.dagrun import Action

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


NEEDS_NAME = "This gets past an approval, so it needs `by` with your user name, which takes the RBAC verb approve"


def take_back(engine: "Engine", run: Run, again: set[Instance]) -> None:
    """Makes the run ready to go on, with these instances back at their start."""
    if run.record.stop and run.running:
        raise refusal("The run is stopping. Ask again when it has finished")
    if run.finished:
        engine.lifecycle.reopen(run)
    if again:
        run.record.stop = None
    for setup in in_order(set(undone_by(run.progress, again)) - again):
        setup.torn_down = True
        engine.journal.save(setup)
    for instance in in_order(again):
        engine.tasks.interrupt(run, instance, Stop.OVERRULED)
        for kind in (ValueKind.XCOM, ValueKind.STATE):
            engine.journal.changes.empty(run.values(kind, *instance.key))
        _reset(instance)


def go_on(engine: "Engine", run: Run, instances: list[Instance], changed: Iterable[Instance]) -> None:
    engine.tasks.track(run, instances)
    for instance in in_order(changed):
        engine.tasks.changed(run, instance)
    engine.runs.save(run)
    # Later, so that all the actions of one change are applied before any task moves.
    engine.background.soon(partial(engine.tasks.advance, run))


def _reset(instance: Instance) -> None:
    blank = Instance(
        instance.run_id, *instance.key, tries=instance.tries, attempts=instance.attempts, clears=instance.clears + 1
    )
    for field in Instance.__slots__:
        setattr(instance, field, getattr(blank, field))


def in_order(instances: Iterable[Instance]) -> list[Instance]:
    return sorted(instances, key=lambda instance: instance.key)


def some(instances: set[Instance]) -> set[Instance]:
    if not instances:
        raise refusal("No task of the run matches")
    return instances


def amount(instances: set[Instance]) -> str:
    return f"{len(instances)} task" if len(instances) == 1 else f"{len(instances)} tasks"


def refusal(message: str) -> TaskError:
    return TaskError("Refused", message)


def signed(text: str, action: Action) -> str:
    return text + (f" by {action.by}" if action.by else "") + (f": {action.note}" if action.note else "")
