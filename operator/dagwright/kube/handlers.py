"""The operator's kopf handlers.

There are only event handlers, since kopf's other kinds write annotations and finalizers on users' objects. They run on
kopf's own thread, and hand each event over to the engine's, where it is queued and retried.
"""

import asyncio
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import kopf

from dagwright.core.pauses import pauses
from dagwright.resources.base import API_VERSION, GROUP, VARIABLES_LABEL

_WATCH_SECONDS = 25

registry = kopf.OperatorRegistry()


@dataclass(frozen=True)
class Memo:
    """What the handlers get from the process that embeds kopf."""

    server: str
    new_session: Callable[[], aiohttp.ClientSession]
    deliver: Callable[[str, kopf.RawEvent], None]
    """Takes a resource's plural and an event, and returns at once."""
    stopping: Callable[[], None]
    login_delays: Iterator[float] = field(default_factory=lambda: itertools.chain([0], pauses()))


class _NoDiffBase(kopf.DiffBaseStorage):
    """Saves kopf from copying and comparing every object, which only change handlers need."""

    def build(self, **_: Any) -> Any:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


@kopf.on.startup(registry=registry)
async def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.persistence.diffbase_storage = _NoDiffBase()
    # kopf removes its finalizer wherever no handler needs it. The default name may be another operator's.
    settings.persistence.finalizer = f"{GROUP}/unused"
    settings.networking.request_timeout, settings.networking.connect_timeout = 120, 10
    settings.networking.error_backoffs = itertools.repeat(2)
    # A stalled watch looks like a quiet one, so each is soon replaced by one that resumes from its last event.
    settings.watching.server_timeout, settings.watching.client_timeout = _WATCH_SECONDS, _WATCH_SECONDS + 5
    settings.watching.label_selectors["v1", "configmaps"] = VARIABLES_LABEL
    # These two bound the objects in kopf's memory: a page of a list, and the last event of each idle worker.
    settings.watching.chunk_size = 50
    settings.queueing.idle_timeout = 0.05
    settings.queueing.exit_timeout = 0.1
    settings.process.ultimate_exiting_timeout = None


@kopf.on.login(registry=registry)
async def log_in(memo: Any, **_: Any) -> kopf.AiohttpSession:
    """Gives kopf a session that follows the token's rotation. kopf calls this again at once after each 401."""
    await asyncio.sleep(next(memo.login_delays))
    return kopf.AiohttpSession(server=memo.server, aiohttp_session=memo.new_session())


@kopf.on.event(API_VERSION, "dags", registry=registry)
@kopf.on.event(API_VERSION, "dagruns", registry=registry)
@kopf.on.event(API_VERSION, "backfills", registry=registry)
@kopf.on.event(API_VERSION, "pools", registry=registry)
@kopf.on.event(API_VERSION, "notifiers", registry=registry)
@kopf.on.event(API_VERSION, "assetupdates", registry=registry)
@kopf.on.event(API_VERSION, "tasktemplates", registry=registry)
@kopf.on.event("v1", "configmaps", registry=registry)
async def resource_changed(event: kopf.RawEvent, resource: kopf.Resource, memo: Any, **_: Any) -> None:
    memo.deliver(resource.plural, event)


@kopf.on.cleanup(registry=registry)
async def report_stop(memo: Any, **_: Any) -> None:
    """After a watch has failed, kopf takes five more seconds to exit. Its replacement need not wait for that."""
    memo.stopping()
