"""`approve` and `reject`."""

from typing import TYPE_CHECKING

from dagwright.core import clearing
from dagwright.core.outcomes import Report
from dagwright.core.records import Outcome
from dagwright.engine.actions.steps import NEEDS_NAME, refusal, signed
from dagwright.engine.kinds.wait import AWAITING_APPROVAL
from dagwright.engine.state import Run
from dagwright.resources.dagrun import Action, ActionType
from dagwright.resources.status import State

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


def decide(engine: "Engine", run: Run, action: Action) -> str:
    if not action.by:
        raise refusal(NEEDS_NAME)
    named = clearing.named(run.progress, action)
    waiting = [i for i in named if i.state is State.WAITING and i.reason == AWAITING_APPROVAL]
    if not waiting:
        raise refusal("No such task is waiting for an approval")
    approves = action.type is ActionType.APPROVE
    message = signed("Approved" if approves else "Rejected", action)
    for instance in waiting:
        wait = run.plan.tasks[instance.task].wait
        if approves:
            engine.tasks.succeed(run, instance, action.note or None, message)
        else:
            skips = wait and wait.approval and wait.approval.on_reject == "skip"
            report = Report(Outcome.SKIPPED if skips else Outcome.FATAL, reason="Rejected", message=message)
            engine.tasks.conclude(run, instance, report)
    return message
