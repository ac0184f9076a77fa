"""The engine's parts, put together. They share one event loop, and reach each other through this object.

To start one: `restore`, then apply every resource that exists (Dags, Pools and variables before DagRuns and
Backfills), then `start`.
"""

from collections.abc import Collection

from dagwright.core.admission import Admission
from dagwright.engine.actions import Actions
from dagwright.engine.attempts import Attempts
from dagwright.engine.backfills import Backfills
from dagwright.engine.background import Background
from dagwright.engine.capacity import Capacity
from dagwright.engine.dags import Dags
from dagwright.engine.journal import Journal, Worker
from dagwright.engine.kinds import KINDS
from dagwright.engine.lifecycle import Lifecycle
from dagwright.engine.pasts import Pasts
from dagwright.engine.ports import Cluster, Launcher
from dagwright.engine.prestarts import Prestarts
from dagwright.engine.quotas import Quotas
from dagwright.engine.reading import SharedReads
from dagwright.engine.reporting import Reporter
from dagwright.engine.retention import DagRetention, Retention
from dagwright.engine.runs import Runs
from dagwright.engine.schedules import Schedules
from dagwright.engine.signals import Signals
from dagwright.engine.successes import Successes
from dagwright.engine.tasks import Tasks
from dagwright.engine.variables import Variables
from dagwright.engine.watchers import Watchers
from dagwright.resources.settings import Settings
from dagwright.store import queries
from dagwright.store.database import Database
from dagwright.templates.renderer import Renderer


class Engine:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        worker: Worker,
        renderer: Renderer,
        launcher: Launcher,
        cluster: Cluster,
        background: Background,
        schedules_runs: bool = True,
    ) -> None:
        """Without `schedules_runs`, schedules only give manual runs their intervals."""
        self.settings, self.renderer, self.launcher, self.cluster = settings, renderer, launcher, cluster
        self.schedules_runs = schedules_runs
        self.started = False
        self.unseen: frozenset[str] = frozenset()
        """The namespaces that could not be listed. Their runs stay still, and their history is kept."""
        self._last_id = 0
        self._granting = False

        self.background = background
        self.journal = Journal(database, self.background, worker)
        self.quotas = Quotas(self.journal, background, settings.limits)
        self.reporter = Reporter(cluster, self.journal, self.background)
        self.admission = Admission(self._grant_soon, lambda limit: self.prestarts.give_way(limit))
        self.signals = Signals()
        self.watchers = Watchers()
        self.variables = Variables()

        self.dags = Dags(self)
        self.runs = Runs(self)
        self.reads = SharedReads(self.journal, self.runs.live)
        self.lifecycle = Lifecycle(self)
        self.successes = Successes(self)
        self.tasks = Tasks(self)
        self.capacity = Capacity(self)
        self.attempts = Attempts(self)
        self.prestarts = Prestarts(self)
        self.kinds = {name: kind(self) for name, kind in KINDS.items()}
        self.pasts = Pasts(self)
        self.actions = Actions(self)
        self.schedules = Schedules(self)
        self.backfills = Backfills(self)
        self.retention = Retention(
            settings.limits,
            self.journal,
            background,
            cluster,
            self.signals,
            self.quotas,
            retention_of=self._retention_of,
            loaded_runs=lambda: self.runs.live.keys() | self.runs.loading,
            loading=self.runs.recalling,
            live_backfills=lambda: self.backfills.records,
        )
        launcher.connect(self.attempts)

    async def restore(self) -> None:
        self._last_id = await self.journal.call(queries.highest_id)
        await self.dags.restore()
        await self.backfills.restore()
        await self.runs.restore()
        await self.quotas.restore()
        await self.retention.start()

    def start(self, unseen: Collection[str] = ()) -> None:
        self.drop_missing(unseen)
        self.started = True
        for dag in list(self.dags.all.values()):
            self.lifecycle.reconsider(dag)
            self.watchers.notify(dag.key)

    def drop_missing(self, unseen: Collection[str] = ()) -> None:
        """Whatever has not been applied by now no longer exists, outside those namespaces. Harmless to repeat."""
        self.unseen = frozenset(unseen)
        self.dags.forget_missing()
        self.runs.resume_missing()
        self.backfills.forget_missing()

    def next_id(self) -> int:
        """Rises with time, so that engines which share a file, or start on an older database, do not repeat one."""
        self._last_id = max(self._last_id + 1, int(self.background.now() * 1_000_000))
        return self._last_id

    def _retention_of(self, key: tuple[str, str]) -> DagRetention | None:
        dag = self.dags.all.get(key)
        if key[0] in self.unseen:
            return None
        if dag and dag.plan:
            looks_back = any(task.depends_on_past for task in dag.plan.tasks.values())
            return DagRetention(True, dag.plan.spec.retention, looks_back, dag.blocker_ids)
        if not self.started or (dag and dag.uid):
            return None
        return DagRetention(blockers=dag.blocker_ids if dag else ())

    def _grant_soon(self) -> None:
        def grant() -> None:
            self._granting = False
            self.admission.grant()

        if not self._granting:
            self._granting = True
            self.background.soon(grant)
