"""One operator's watch connections, on which events are late, repeated or lost as the faults say."""

import asyncio
from collections import Counter
from functools import partial

from dagwright.kube.api import ApiError
from dagwright.resources.base import TASK_LABEL
from tests.engine.world.outside import PODS

# A watch that has been down for long cannot resume, and kopf lists again.
_RELIST_SECONDS = 660


class Streams:
    def __init__(self, server, outside, faults, background):
        self._outside = outside
        self._server, self._faults, self._background = server, faults, background
        self._receivers = {}
        """By plural: the label that its watch selects, and where its events go."""
        self._pod_history = []
        """The events of pods since their last watch, for the next one to resume from."""
        self._last_event = Counter()
        server.watchers.append(self._notice)

    def close(self):
        self._server.watchers.remove(self._notice)

    async def resources(self, namespaces, mirrors):
        self._receivers |= {plural: (mirror.kind.label, mirror.on_event) for plural, mirror in mirrors.items()}
        while True:
            for plural, mirror in mirrors.items():
                for body in self._server.all(plural):
                    self._send(plural, body, partial(mirror.on_listed, {"metadata": body["metadata"]}))
            await asyncio.sleep(_RELIST_SECONDS)

    async def pods(self, namespace, since, seconds, on_event):
        if self._faults.api_away:
            raise ApiError(0, "Unreachable", "The API server is away")
        self._receivers["pods"] = TASK_LABEL, on_event
        history, self._pod_history = self._pod_history, []
        for body, is_gone in history if since else [(pod, False) for pod in self._server.all("pods")]:
            if int(body["metadata"]["resourceVersion"]) > int(since or 0):
                self._notice("pods", body, is_gone)
        try:
            await asyncio.sleep(seconds)
        finally:
            self._receivers.pop("pods", None)

    async def objects(self, path, selectors, headers, bearer, since, seconds, on_event):
        if self._faults.api_away:
            raise ApiError(0, "Unreachable", "The API server is away")
        watched = path.rpartition("/")[2] if bearer else PODS
        if bearer:
            self._outside.authorize(bearer, "watch")

        def notice(plural, body, is_gone):
            if plural == watched and not self._faults.api_away:
                for delay in self._faults.event_delays():
                    self._background.loop.call_later(delay, self._background.guard, partial(on_event, body, is_gone))

        for body in self._server.all(watched):
            if int(body["metadata"]["resourceVersion"]) > int(since or 0):
                notice(watched, body, False)
        self._server.watchers.append(notice)
        try:
            await asyncio.sleep(seconds)
        finally:
            self._server.watchers.remove(notice)

    def _notice(self, plural, body, is_gone):
        if plural in self._receivers:
            self._send(plural, body, partial(self._receivers[plural][1], body, is_gone))
        elif plural == "pods":
            self._pod_history.append((body, is_gone))

    def _send(self, plural, body, deliver):
        label = self._receivers[plural][0]
        if self._faults.api_away or (label and label not in body["metadata"].get("labels", {})):
            return
        loop, delays = self._background.loop, self._faults.event_delays()
        for delay in delays[:1]:  # A watch keeps its order.
            self._last_event[plural] = max(self._last_event[plural] + 1e-5, loop.time() + delay)
            loop.call_at(self._last_event[plural], self._background.guard, deliver)
        for delay in delays[1:]:
            loop.call_later(delay, self._repeat, plural, body["metadata"]["name"])

    def _repeat(self, plural, name):
        if body := self._server.objects[plural].get(name):
            self._notice(plural, body, False)
