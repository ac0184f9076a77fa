"""One replica of the operator, assembled from its connections to the outside.

`operating` gives it real connections, and the simulation gives it imitations. All wiring belongs here, so that the
simulation tests what runs in a cluster.
"""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from dagwright.app.feeding import kinds
from dagwright.core.failures import TaskError
from dagwright.core.reuse import Hosting
from dagwright.engine.background import Background
from dagwright.engine.engine import Engine
from dagwright.engine.journal import DatabaseThread
from dagwright.engine.ports import ArtifactStore
from dagwright.engine.sessions import Session, WorkerSession
from dagwright.kube.api import Api
from dagwright.kube.load_budget import LoadBudget
from dagwright.kube.logs import LogCopier
from dagwright.kube.mirroring import Mirror
from dagwright.kube.outside.objects import KubeObjects
from dagwright.kube.parsing import ObjectParser
from dagwright.kube.pod_specs import Site
from dagwright.kube.pods import PodLauncher
from dagwright.kube.reviews import PodIdentity
from dagwright.kube.watching import RESYNC_SECONDS, Streams, Watcher
from dagwright.kube.writing import ResourceWriter
from dagwright.resources.settings import Settings
from dagwright.store.database import Database
from dagwright.store.logs import LogKeeper
from dagwright.templates.renderer import Renderer

log = logging.getLogger(__name__)


class Leadership(Protocol):
    """The part of `kube.lease.Lease` that a replica leads by."""

    @property
    def took_over(self) -> bool: ...

    @property
    def trusted(self) -> bool: ...

    async def acquire(self) -> None: ...

    async def keep(self) -> None: ...

    async def held(self) -> None: ...


@dataclass(frozen=True)
class Transports:
    api: Api
    streams: Streams
    lease: Leadership
    logs: LogCopier
    log_keeper: LogKeeper
    database: Database
    database_thread: DatabaseThread
    artifacts: ArtifactStore


class Replica:
    def __init__(
        self,
        settings: Settings,
        site: Site,
        transports: Transports,
        renderer: Renderer,
        background: Background,
        namespaces: Collection[str],
        excluded: str | None = None,
        resync_seconds: int = RESYNC_SECONDS,
    ) -> None:
        """No `namespaces` means all of them, less the `excluded` one."""
        self._api = api = transports.api
        self._lease, self._background = transports.lease, background
        api.in_thread = background.in_thread
        pods = self.pods = PodLauncher(api, site, settings.limits, transports.logs, background)
        objects = self.objects = KubeObjects(
            api, transports.streams, transports.logs, settings.limits, background, 2 * resync_seconds
        )
        writer = self.writer = ResourceWriter(api, background)
        self.engine = engine = Engine(
            settings,
            transports.database,
            transports.database_thread,
            renderer,
            pods,
            objects,
            writer,
            transports.artifacts,
            transports.log_keeper,
            background,
            Hosting(settings.pods.template),
        )
        budget, mirrors = LoadBudget(background), dict[str, Mirror]()
        for kind in kinds(engine, ObjectParser(background.in_thread)):
            mirrors[kind.plural] = Mirror(api, kind, mirrors, budget, background, excluded)
        engine.signals.dag_outdated.connect(lambda dag: mirrors["dags"].apply_again(dag.key))
        self._watcher = Watcher(
            api,
            transports.streams,
            [*mirrors.values()],
            budget,
            pods,
            namespaces,
            engine.drop_missing,
            background,
            resync_seconds,
        )

    async def lead(self) -> None:
        """Waits for the Lease, rebuilds the engine's state, and then runs it until cancelled."""
        self._api.may_write = self._lease.held
        await self._lease.acquire()
        if self._lease.took_over:
            self.pods.expect_late_creates()
            self.objects.expect_late_creates()
        self._background.spawn(self._lease.keep())
        await self._take_database()
        await self.engine.restore()
        await self._watcher.load()
        self.engine.start(self._watcher.unseen)
        log.info("Leading, with %d runs under way", len(self.engine.runs.live))
        await self._watcher.run()

    def session(self, pod: PodIdentity) -> Session:
        """The task API's access to the attempt of a pod that has proved its identity."""
        with self._refusing_only_as_leader():
            return self.engine.sessions.open(*pod)

    def session_of_try(self, token: str) -> Session:
        with self._refusing_only_as_leader():
            return self.engine.sessions.open_for_try(token)

    def session_of_worker(self, pod: PodIdentity) -> WorkerSession:
        with self._refusing_only_as_leader():
            return self.engine.sessions.open_for_worker(*pod)

    @contextmanager
    def _refusing_only_as_leader(self) -> Iterator[None]:
        try:
            yield
        except TaskError:
            if self._lease.trusted:
                raise
            # A new leader may have started the pod, and a refusal would end its task.
            raise TaskError("Unavailable", "This replica may no longer lead. Ask again") from None

    async def _take_database(self) -> None:
        """Migrates the schema and raises the epoch, after which no earlier leader can commit.

        The Lease is confirmed between reading the epoch and raising it, so a replica that froze here deposes nobody.
        """
        while True:
            epoch, _ = await self.engine.journal.call(Database.check_writable)
            await self._lease.held()
            if await self.engine.journal.call(Database.lead, epoch):
                return
