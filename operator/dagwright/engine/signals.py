"""What the engine tells its own parts and the metrics. A listener that wants to change a run adds a step for it."""

from collections.abc import Callable
from datetime import datetime
from typing import Generic, NamedTuple, ParamSpec

from dagwright.core.outcomes import Report
from dagwright.core.records import Instance
from dagwright.engine.state import Attempt, DagState, NotifierState, Run

P = ParamSpec("P")


class Signal(Generic[P]):
    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def connect(self, listener: Callable[P, object]) -> None:
        self._listeners.append(listener)

    def send(self, *args: P.args, **kwargs: P.kwargs) -> None:
        """A listener's error is raised once the others have heard, since other runs may depend on those."""
        errors = []
        for listener in self._listeners:
            try:
                listener(*args, **kwargs)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]


class Miss(NamedTuple):
    """A scheduled run that has not started when it should have."""

    reason: str
    message: str
    run: Run | None
    """None if there is no such run yet."""


class Signals:
    def __init__(self) -> None:
        self.dag_changed = Signal[[DagState]]()
        self.dag_outdated = Signal[[DagState]]()
        """A TaskTemplate that it uses has changed, so it must be applied again."""
        self.dag_problem_changed = Signal[[DagState]]()
        """A valid Dag has stalled or recovered, because of one of its runs."""
        self.notifier_changed = Signal[[NotifierState, int]]()
        """With the generation that its status had observed before."""
        self.notifier_gone = Signal[[NotifierState]]()
        self.intervals_skipped = Signal[[DagState, datetime, datetime]]()
        """The schedule has passed over these logical dates and those between, for whatever reason."""
        self.schedule_missed = Signal[[DagState, Miss]]()
        """Once for a schedule that stands still, and never for a suspended one. `misses.py` says what counts."""
        self.run_created = Signal[[Run]]()
        """Dagwright has decided on a run of its own."""
        self.run_lacks_dag = Signal[[Run]]()
        """It has waited some minutes for a Dag that does not exist. Sent again after a restart."""
        self.run_started = Signal[[Run]]()
        self.run_late = Signal[[Run, str]]()
        """With a sentence that says so."""
        self.run_finished = Signal[[Run]]()
        self.run_unloaded = Signal[[Run]]()
        """It has finished, and its last attempt has ended."""
        self.run_reopened = Signal[[Run]]()
        """An action is about to take a finished run up again. It still has its old phase."""
        self.instance_changed = Signal[[Run, Instance]]()
        """Where an action or an expansion changes many of a task's instances, this is sent for one of them."""
        self.instance_settled = Signal[[Run, Instance]]()
        self.attempt_launched = Signal[[Attempt]]()
        """It is committed, and has been handed to its backend."""
        self.attempt_started = Signal[[Attempt]]()
        self.attempt_printed = Signal[[Attempt, bytes]]()
        """Only for an attempt in a reused worker. Any other's output does not pass through the engine."""
        self.attempt_succeeded = Signal[[Attempt, Report]]()
        """Its success has been accepted, and is part of the next commit."""
        self.attempt_ended = Signal[[Attempt]]()
