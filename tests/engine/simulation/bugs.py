"""Bugs in the engine that strike one run. The other runs must not notice."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from dagwright.engine import loading
from dagwright.engine.actions import Actions
from dagwright.engine.attempts import Attempts
from dagwright.engine.executors.pod import PodExecutor
from dagwright.engine.executors.resource import ResourceExecutor
from dagwright.engine.executors.trigger import TriggerExecutor
from dagwright.engine.executors.wait import WaitExecutor
from dagwright.engine.expanding import Expander
from dagwright.engine.inputs import Inputs
from dagwright.engine.lifecycle import Lifecycle
from dagwright.engine.reconciling import Reconciler
from dagwright.engine.run_queue import RunQueue
from dagwright.engine.starting import TaskStarter
from dagwright.engine.tries import Tries

# Each takes the run, its record or one of its attempts first.
PLACES = [
    (part, method)
    for part, methods in {
        Actions: ["_revise"],
        Attempts: ["begin", "launch", "claim", "report", "_record", "_note_start", "_set_timer", "recall"],
        Expander: ["start", "_admit"],
        Inputs: ["facts", "render"],
        Lifecycle: ["start", "_go_on", "charge", "finish"],
        PodExecutor: ["start", "starter"],
        Reconciler: ["_advance"],
        ResourceExecutor: ["starter", "_launch", "_conclude"],
        loading: ["read_tasks"],
        RunQueue: ["enqueue", "_checked_plan", "_place"],
        TaskStarter: ["start"],
        Tries: ["move", "begin", "accept", "conclude", "announce_change", "_moved"],
        TriggerExecutor: ["start", "_follow"],
        WaitExecutor: ["start"],
    }.items()
    for method in methods
]


class InjectedError(Exception):
    pass


class Bugs:
    """They strike the first run of `main` that reaches them: now and then, or each time, also after restarts."""

    def __init__(self, chance, counts, on_strike):
        self.victim = None
        """Its id, since a run may be renamed."""
        self._chance, self._counts, self._on_strike = chance, counts, on_strike
        self._places = chance.sample(PLACES, chance.choice([0, 0, 1, 3, 8]))
        self._odds = chance.choice([0.3, 1])

    @contextmanager
    def planted(self):
        with ExitStack() as stack:
            for part, method in self._places:
                stack.enter_context(patch.object(part, method, self._with_bug(getattr(part, method))))
            yield

    def _with_bug(self, method):
        comes_first = self._chance.random() < 0.5

        def faulty(part, subject, *arguments):
            run = getattr(subject, "run", subject)
            record = getattr(run, "record", run)
            if comes_first:
                self._may_strike(record)
            result = method(part, subject, *arguments)
            if not (comes_first or hasattr(result, "__await__")):
                self._may_strike(record)
            return result

        return faulty

    def _may_strike(self, record):
        if record.dag == "main" and self.victim in (None, record.id) and self._chance.random() < self._odds:
            self.victim = record.id
            self._counts["injected errors"] += 1
            self._on_strike(record.name)
            raise InjectedError
