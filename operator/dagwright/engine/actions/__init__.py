"""The entries of a DagRun's `spec.actions`. Each is committed together with its acknowledgement, so it acts once."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dagwright.core.failures import TaskError
from dagwright.engine.actions.approving import decide
from dagwright.engine.actions.clearing import clear
from dagwright.engine.actions.marking import mark
from dagwright.engine.actions.steps import refusal
from dagwright.engine.state import Run
from dagwright.resources.dagrun import Action, ActionType
from dagwright.resources.status import State

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_LARGE_RUN = 1000
_BREATH = 0.02

# Each changes the run and says what it did, or raises a `refusal`.
_HANDLERS: dict[ActionType, Callable[["Engine", Run, Action], str]] = {
    ActionType.CLEAR: clear,
    ActionType.MARK_SUCCESS: partial(mark, state=State.SUCCESS),
    ActionType.MARK_FAILED: partial(mark, state=State.FAILED),
    ActionType.APPROVE: decide,
    ActionType.REJECT: decide,
}


class Actions:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    async def apply(self, run: Run) -> None:
        """An action can cost as much as its run is large. Between those on a large one, only other runs move."""
        handled = {action["id"] for action in run.record.actions}
        asked = [action for action in (run.spec.actions if run.spec else ()) if action.id not in handled]
        if not asked:
            return
        run.acting = True
        for action in asked:
            if len(asked) > 1 and sum(run.record.counts.values()) > _LARGE_RUN:
                self._engine.lifecycle.set_gate(run)
                await asyncio.sleep(_BREATH)
            self.perform(run, action)
        run.acting = False
        self._engine.lifecycle.set_gate(run)
        self._engine.tasks.advance(run)

    def perform(self, run: Run, action: Action) -> None:
        engine = self._engine
        try:
            if not run.started:
                raise refusal("The run has no tasks to act on: it has not started, or its history is gone")
            result, message = "Applied", _HANDLERS[action.type](engine, run, action)
        except TaskError as error:
            result, message = "Refused", error.message
        entry = action.model_dump(mode="json", include={"id", "type", "by", "note"})
        entry |= {"result": result, "message": message, "at": engine.background.now()}
        run.record.actions = [*run.record.actions, entry]
        engine.runs.save(run)
        engine.reporter.announce(run.ref, f"Action{result}", f"{action.type}: {message}", result == "Refused")
