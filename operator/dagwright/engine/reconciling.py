"""Brings a run from what has been recorded and asked of it to what is due next. It follows every step of the run."""

from dagwright.core.plan import Expansion
from dagwright.engine.background import Background
from dagwright.engine.expanding import Expander
from dagwright.engine.lifecycle import Lifecycle
from dagwright.engine.run_queue import RunQueue
from dagwright.engine.runs import Runs
from dagwright.engine.starting import TaskStarter
from dagwright.engine.state import Run
from dagwright.engine.work_queue import Pending, WorkQueue
from dagwright.resources.status import Phase


class Reconciler:
    def __init__(
        self,
        runs: Runs,
        run_queue: RunQueue,
        lifecycle: Lifecycle,
        starter: TaskStarter,
        expander: Expander,
        queue: WorkQueue,
        background: Background,
    ) -> None:
        self._runs, self._run_queue, self._lifecycle, self._starter = runs, run_queue, lifecycle, starter
        self._expander, self._queue, self._background = expander, queue, background

    def reconcile(self, run: Run) -> Pending:
        if not run.resumed:
            return None
        self._runs.follow_suspension(run)
        stop = run.record.stop
        if run.finished:
            self._runs.unload_if_done(run)
        elif run.failure:
            self._lifecycle.abandon(run, Phase.FAILED, run.failure.reason, run.failure.message)
        elif stop and stop is not run.stop_applied:
            return self._lifecycle.follow_stop(run)
        elif run.running:
            return self._advance(run)
        else:
            self._run_queue.enqueue(run)
        return None

    def _advance(self, run: Run) -> Pending:
        """Starts what is due, for one time slice, and finishes the run if nothing is left."""
        progress = run.progress
        if run.due or not progress.is_decided:
            is_over, before = self._background.time_slice(), progress.counts
            while (run.due or not progress.is_decided) and not is_over():
                due = progress.get(*run.due.popleft()) if run.due else progress.decide_next()
                if isinstance(due, Expansion):
                    self._expander.start(run, due)
                elif due:
                    self._starter.start(run, due)
            if progress.counts != before:
                self._runs.touch(run)
        if run.due or not progress.is_decided:
            self._queue.reconcile(run)
        elif progress.finished:
            return self._lifecycle.finish(run)
        return None
