"""`markSuccess` and `markFailed`."""

from typing import TYPE_CHECKING

from dagwright.core import clearing
from dagwright.core.records import Stop
from dagwright.engine.actions.steps import NEEDS_NAME, amount, go_on, in_order, refusal, signed, some, take_back
from dagwright.engine.state import Run
from dagwright.resources.dagrun import Action
from dagwright.resources.status import State

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


def mark(engine: "Engine", run: Run, action: Action, state: State) -> str:
    if not action.tasks and not action.only_failed:
        raise refusal("Name the tasks to mark")
    marked = some(clearing.to_mark(run.progress, action))
    if not action.by and clearing.passes_an_approval(run.progress, marked):
        raise refusal(NEEDS_NAME)
    blocked = {i for i in clearing.following(run.progress, marked) if i.state is State.UPSTREAM_FAILED} - marked
    again = clearing.with_cleanups(run.progress, blocked, but=marked) if state is State.SUCCESS else set()
    take_back(engine, run, again)
    message = signed(f"Marked as {state}", action)
    for instance in in_order(marked):
        engine.tasks.interrupt(run, instance, Stop.OVERRULED)
        instance.state, instance.reason, instance.message = state, "Marked", message
        instance.in_try, instance.due_at, instance.torn_down = False, None, False
        instance.skips = instance.skips if state is State.SUCCESS else None
    if not any(instance.state is State.CANCELLED for instance in run.progress):
        run.record.stop = None
    go_on(engine, run, list(run.progress), marked | again)
    return f"Marked {amount(marked)} as {state}"
