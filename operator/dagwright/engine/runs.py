"""The runs that are in memory: adding, saving and unloading them, and asking for one to end.

Nothing here touches a run's tasks, so any part may call it. The reconciler acts on what was asked.
"""

import json
import math
from collections import Counter
from weakref import WeakValueDictionary

from dagwright.core.admission import Admission
from dagwright.core.failures import TaskError
from dagwright.core.records import RunRecord, RunType, Stop
from dagwright.engine.catalog import Catalog
from dagwright.engine.journal import Journal
from dagwright.engine.memory_budget import MemoryBudget
from dagwright.engine.reporting import Pace, Reporter
from dagwright.engine.run_status import describe_run
from dagwright.engine.signals import Signals
from dagwright.engine.state import Run
from dagwright.engine.work_queue import WorkQueue

TOO_MANY_PENDING = "TooManyPendingRuns"
_BYTES_OF_A_PENDING_RUN = 4096


class Runs:
    def __init__(
        self,
        most_pending: int,
        catalog: Catalog,
        budget: MemoryBudget,
        admission: Admission,
        journal: Journal,
        reporter: Reporter,
        queue: WorkQueue,
        signals: Signals,
    ) -> None:
        self._most_pending, self._catalog, self._budget, self._admission = most_pending, catalog, budget, admission
        self._journal, self._reporter, self._queue, self._signals = journal, reporter, queue, signals
        self.live: dict[int, Run] = {}
        """The runs that are unfinished, or still have an attempt."""
        self.by_uid: dict[str, Run] = {}
        self.recent: WeakValueDictionary[int, Run] = WeakValueDictionary()
        """Also those that have just been unloaded."""
        self._pending: dict[Run, int] = {}
        self._pending_in: Counter[str] = Counter()

    def add(self, record: RunRecord) -> Run:
        run = Run(record, self._catalog.named(record.namespace, record.dag))
        self.keep(run)
        if not run.finished and record.version is None:
            self._pending[run] = _weight_of(record.conf)
            self._pending_in[run.namespace] += self._pending[run]
        return run

    def keep(self, run: Run) -> None:
        """Has the run in memory, and counts it against its Dag's limit even before it is resumed."""
        self.live[run.record.id] = self.recent[run.record.id] = run
        if run.record.uid:
            self.by_uid[run.record.uid] = run
        if not run.finished:
            run.dag.runs[run] = None
            if run.record.run_type is RunType.SCHEDULED:
                run.dag.scheduled_runs.add(run)
            elif run.record.run_type is RunType.ASSET_TRIGGERED:
                run.dag.asset_runs.add(run)
        if run.running:
            run.dag.running[run.is_backfill].add(run)

    def leave_dag(self, run: Run) -> None:
        self.dequeue(run)
        run.dag.runs.pop(run, None)
        run.dag.scheduled_runs.discard(run)
        run.dag.asset_runs.discard(run)
        run.dag.running[run.is_backfill].discard(run)
        self._queue.reconcile(run.dag)

    def dequeue(self, run: Run) -> None:
        run.dag.queued[run.is_backfill].pop(run, None)
        run.dag.unchecked.pop(run, None)
        run.dag.reopened.pop(run, None)

    def excess_of_pending(self, namespace: str, conf: object) -> TaskError | None:
        """Why one more run, with these params, may not wait to start."""
        held = self._pending_in[namespace]
        if not held or held + _weight_of(conf) <= self._most_pending:
            return None
        return TaskError(
            TOO_MANY_PENDING,
            f"The namespace has reached the limit of {self._most_pending:,} runs that wait to start "
            "(limits.pendingRuns). Let some finish, or raise their Dag's maxActiveRuns",
        )

    def is_crowded(self, namespace: str) -> bool:
        """Whether schedules should hold back, and leave the rest of `limits.pendingRuns` to other runs."""
        return self._pending_in[namespace] >= self._most_pending / 2

    def end_pending(self, run: Run) -> None:
        self._pending_in[run.namespace] -= self._pending.pop(run, 0)

    def bind(self, run: Run, uid: str) -> None:
        """Ties the run to its DagRun. The uid changes when a cluster is restored from a backup."""
        if run.record.uid != uid:
            self.by_uid.pop(run.record.uid or "", None)
            run.record.uid, run.record.removed, run.generation = uid, False, 0
            run.record.removed_by = None
            self.save(run)
        self.by_uid[uid] = run

    def request_stop(self, run: Run, stop: Stop) -> None:
        """The request is part of the caller's commit, so a restart goes on with it."""
        if not run.finished and (run.record.stop is None or stop is Stop.DELETED):
            run.record.stop = stop
            self.dequeue(run)
            self.save(run)
            self._queue.reconcile(run)

    def request_failure(self, run: Run, error: TaskError) -> None:
        if not run.finished:
            run.failure = run.failure or error
            self.dequeue(run)
            self._queue.reconcile(run)

    def mark_late(self, run: Run, message: str) -> None:
        """Only the first time counts."""
        if not (run.finished or run.record.late):
            run.record.late = True
            self.save(run)
            self._reporter.announce(run.ref, "DeadlineMissed", message, warning=True)
            self._signals.run_late.send(run, message)

    def follow_suspension(self, run: Run) -> None:
        if run.gate.capacity != (capacity := 0 if run.suspended else math.inf):
            self._admission.resize(run.gate, capacity)

    def explain(self, run: Run, reason: str, message: str) -> None:
        if (run.record.reason, run.record.message) != (reason, message):
            run.record.reason, run.record.message = reason, message
            self.save(run)

    def save(self, run: Run) -> None:
        self._journal.save(run.record)
        if run.prunable and run.record.version:
            self._journal.require_history(run.record)
        self.touch(run, Pace.SOON)

    def touch(self, run: Run, pace: Pace = Pace.GATHERING) -> None:
        """Notes a change that a database must have for the run to go on from it."""
        run.record.revision += 1
        self.recount(run, pace)

    def recount(self, run: Run, pace: Pace = Pace.GATHERING) -> None:
        if run.started:
            run.record.counts = run.progress.counts
        self._journal.save_counts(run.record)
        self.report(run, pace)

    def report(self, run: Run, pace: Pace) -> None:
        # Until its DagRun has been seen, there is no generation to report on.
        if run.generation:
            self._reporter.touch(run.ref, run, lambda: describe_run(run), pace)

    def unload_if_done(self, run: Run) -> None:
        if run.finished and not run.attempts and self.live.get(run.record.id) is run:
            del self.live[run.record.id]
            self.by_uid.pop(run.record.uid or "", None)
            self._budget.release(run)
            if run.record.version is None:
                self._catalog.forget_if_unused(run.dag)
            self._signals.run_unloaded.send(run)


def _weight_of(conf: object) -> int:
    return 1 + (len(json.dumps(conf)) // _BYTES_OF_A_PENDING_RUN if conf else 0)
