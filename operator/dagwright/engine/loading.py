"""Reading a run back from the database, after a restart or for an action."""

import logging

from dagwright.core.failures import FatalError, TaskError, internal_error
from dagwright.core.records import RunRecord
from dagwright.engine.background import Background
from dagwright.engine.catalog import Catalog
from dagwright.engine.executors.registry import Executors
from dagwright.engine.journal import Journal
from dagwright.engine.lifecycle import Lifecycle
from dagwright.engine.memory_budget import INSTANCE_LIMIT, MemoryBudget
from dagwright.engine.runs import Runs
from dagwright.engine.state import Run
from dagwright.engine.stored_tasks import read_tasks
from dagwright.engine.tries import Tries
from dagwright.engine.work_queue import WorkQueue
from dagwright.store import queries

log = logging.getLogger(__name__)


class RunLoader:
    def __init__(
        self,
        catalog: Catalog,
        runs: Runs,
        tries: Tries,
        executors: Executors,
        lifecycle: Lifecycle,
        budget: MemoryBudget,
        journal: Journal,
        queue: WorkQueue,
        background: Background,
    ) -> None:
        self._catalog, self._runs, self._tries, self._executors = catalog, runs, tries, executors
        self._lifecycle, self._budget, self._journal, self._background = lifecycle, budget, journal, background
        self._queue = queue
        self.loading: set[int] = set()
        """The runs whose rows are being read, which retention must leave alone."""

    async def load(self, record: RunRecord) -> Run:
        """A run whose tasks cannot be loaded comes without them, and with the cause as its `failure`."""
        if record.version is None:
            return self._runs.add(record)
        self.loading.add(record.id)
        try:
            return await self._load_started(record, record.version)
        finally:
            self.loading.discard(record.id)

    async def _load_started(self, record: RunRecord, version: str) -> Run:
        attempts = await self._journal.call(queries.live_attempts, record.id)
        tasks, failure = None, None
        try:
            if record.finished_at and not attempts:
                self._check_room(record)
            tasks = await read_tasks(self._journal, record, await self._catalog.plan(version), self._background)
        except TaskError as error:
            failure = error
        except FatalError:
            raise
        except Exception as error:
            log.exception("Could not load the run %s/%s", record.namespace, record.name)
            failure = internal_error(error)
        run = self._runs.add(record)
        run.failure = failure
        if tasks:
            progress, run.items = tasks
            self._tries.attach(run, progress)
            with self._queue.blaming(run):
                self._lifecycle.charge(run)
        for attempt in attempts:
            self._executors.named(attempt.executor).restore(run, attempt)
        return run

    def _check_room(self, record: RunRecord) -> None:
        run = Run(record, self._catalog.named(record.namespace, record.dag))
        if not self._budget.has_room(run, sum(record.counts.values())):
            raise TaskError(INSTANCE_LIMIT, f"The run cannot be taken up now: {self._budget.message}. Ask again later")
