"""One life of an operator's process, wired as `app.operating` wires it, with faults on its every connection."""

import asyncio
import contextlib
import sqlite3
from collections import Counter

import sqlalchemy as sa

from dagwright.core.failures import TaskError
from dagwright.core.threads import call_inline
from dagwright.engine.background import Background
from dagwright.engine.engine import Engine
from dagwright.kube.api import Api, ApiError
from dagwright.kube.mirroring import mirrors
from dagwright.kube.pod_specs import Site
from dagwright.kube.pods import PodLauncher
from dagwright.kube.writing import ResourceWriter
from dagwright.resources.base import TASK_LABEL
from dagwright.store.database import Database, DeposedError
from dagwright.templates.renderer import Renderer

NAMESPACE = "default"
_WATCH_TIMEOUT = 660


class KilledError(Exception):
    pass


class Faults:
    """None at all, until a test says otherwise."""

    database_away = api_away = False

    def kills(self):
        """Asked before and after each call of the database and of the API server."""
        return False

    def loses_reply(self):
        return False

    def latency(self):
        return 0.002

    def event_delays(self):
        """An event arrives after the first of these, and its object is sent again after any other."""
        return [0.005]


class _Api(Api):
    def __init__(self, request, may_write):
        self.request, self.may_write, self.errors = request, may_write, Counter()


class _NoLogs:
    def running(self, *_):
        pass

    async def finish(self, *_):
        await asyncio.sleep(0.01)


class Operator:
    def __init__(self, world):
        self.holds_lease = True
        self._world, self._faults = world, world.faults
        self._database_turn = asyncio.Lock()
        self._last_event = Counter()
        self.background = Background(world.now, threaded=False)
        api, settings = _Api(self._request, self._may_write), world.settings
        renderer = Renderer(settings.limits, world.processes.new, call_inline)
        self._pods = PodLauncher(api, Site(settings.pods, "task-api"), settings.limits, _NoLogs(), self.background)
        parts = self._work, renderer, self._pods, ResourceWriter(api, self.background)
        self.engine = Engine(settings, world.storage.for_operator(), *parts, self.background)
        self._mirrors = {mirror.plural: mirror for mirror in mirrors(api, self.engine)}
        self.background.failure.add_done_callback(self._ended)
        self.background.spawn(self._lead())

    @property
    def is_alive(self):
        return not self.background.failure.done()

    def kill(self):
        self.background.fail(KilledError())

    async def serve(self, pod, call):
        """A request to the task API. It goes on if the pod hangs up, and ends with the process."""

        async def handle():
            try:
                answer.append(await call(self.engine.sessions.open(NAMESPACE, pod["name"], pod["uid"])))
            except TaskError as error:
                answer.append(error)

        answer = []
        if self.is_alive and self.engine.started:
            await asyncio.wait([self.background.spawn(handle())])
        if not answer or not self.is_alive or self._faults.loses_reply():
            raise TaskError("Unavailable", "No answer")
        if isinstance(answer[0], TaskError):
            raise answer[0]
        return answer[0]

    def _ended(self, failure):
        with contextlib.suppress(ValueError):
            self._world.server.watchers.remove(self._notice)
        if not isinstance(failure.exception(), KilledError | DeposedError):
            self._world.errors.append(failure.exception())
        self._world.operator_ended(self)

    async def _lead(self):
        await self.engine.journal.call(Database.lead)
        await self.engine.restore()
        for mirror in self._mirrors.values():
            while not await _succeeds(mirror.load(NAMESPACE)):
                await asyncio.sleep(1)
        self.engine.start()
        self._world.server.watchers.append(self._notice)
        self._list_again()
        while True:
            while not await _succeeds(self._pods.resync(NAMESPACE)):
                await asyncio.sleep(1)
            await asyncio.sleep(self._world.resync_seconds)
            for mirror in self._mirrors.values():
                await _succeeds(mirror.resync(NAMESPACE))

    def _list_again(self):
        """kopf's watch begins with all that exists, and one that has stalled is begun again in the end."""
        for plural in self._mirrors:
            for body in self._world.server.all(plural):
                self._notice(plural, body, False)
        self.background.at(self._world.now() + _WATCH_TIMEOUT, self._list_again)

    def _notice(self, plural, body, is_gone):
        label = TASK_LABEL if plural == "pods" else self._mirrors[plural].labels
        if self._faults.api_away or (label and label not in body["metadata"].get("labels", {})):
            return
        loop, delays = self.background.loop, self._faults.event_delays()
        for delay in delays[:1]:  # A watch keeps its order.
            self._last_event[plural] = max(self._last_event[plural] + 1e-5, loop.time() + delay)
            loop.call_at(self._last_event[plural], self.background.guard, lambda: self._deliver(plural, body, is_gone))
        for delay in delays[1:]:
            loop.call_later(delay, self._repeat, plural, body["metadata"]["name"])

    def _repeat(self, plural, name):
        if body := self._world.server.objects[plural].get(name):
            self._notice(plural, body, False)

    def _deliver(self, plural, body, is_gone):
        if plural == "pods":
            self._pods.on_event(body, is_gone)
        else:
            self.background.spawn(self._mirrors[plural].on_event(body, is_gone))

    def _may_die(self):
        if self.is_alive and self._faults.kills():
            self.kill()
        if not self.is_alive:
            raise asyncio.CancelledError

    async def _may_write(self):
        if not self.holds_lease:
            await asyncio.Event().wait()

    async def _request(self, method, path, body=None, *, params=None, **_):
        await asyncio.sleep(self._faults.latency())
        self._may_die()
        if self._faults.api_away:
            raise ApiError(0, "Unreachable", "The API server is away")
        try:
            return self._world.server.handle(method, path, body or {}, params or {})
        finally:
            self._may_die()
            await asyncio.sleep(self._faults.latency())
            if self._faults.loses_reply():
                raise ApiError(0, "Unreachable", "No answer in time")

    async def _work(self, call):
        async with self._database_turn:
            await asyncio.sleep(self._faults.latency())
            self._may_die()
            if not self._faults.database_away:
                result = call()
                self._may_die()
                if not self._faults.loses_reply():
                    return result
            raise sa.exc.OperationalError(None, None, sqlite3.OperationalError("the database is away"))


async def _succeeds(call):
    try:
        await call
    except ApiError:
        return False
    return True
