"""What the engine tells its own parts and the metrics. A listener must not change a run's tasks within the call."""

from collections.abc import Callable
from typing import Generic, ParamSpec

from dagwright.core.outcomes import Report
from dagwright.core.records import Instance
from dagwright.engine.state import Attempt, DagState, Run

P = ParamSpec("P")


class Signal(Generic[P]):
    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def connect(self, listener: Callable[P, object]) -> None:
        self._listeners.append(listener)

    def send(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in self._listeners:
            listener(*args, **kwargs)


class Signals:
    def __init__(self) -> None:
        self.dag_changed = Signal[[DagState]]()
        self.run_created = Signal[[Run]]()
        """Dagwright has decided on a run of its own."""
        self.run_started = Signal[[Run]]()
        self.run_late = Signal[[Run]]()
        self.run_finished = Signal[[Run]]()
        self.run_reopened = Signal[[Run]]()
        """An action is about to take a finished run up again. It still has its old phase."""
        self.instance_changed = Signal[[Run, Instance]]()
        self.instance_settled = Signal[[Run, Instance]]()
        self.work_done = Signal[[Run, Instance, Report]]()
        """The instance has succeeded by running, and not by being marked."""
        self.attempt_launched = Signal[[Attempt]]()
        """It is committed, and has been handed to the launcher."""
        self.attempt_started = Signal[[Attempt]]()
        self.attempt_ended = Signal[[Attempt]]()
