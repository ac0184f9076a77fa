"""The worker processes: started when a request needs one, and ended when they have been idle for a while.

There are two small workers and a large one, so that their memory limits add up to what the operator can spare. A
request that outgrows a small worker starts over in the large one. A Dag uses one worker at a time, and a namespace
only one of the small ones, so a tenant whose templates keep running into the limits always leaves one free.
"""

import asyncio
import json
import math
import signal
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from dagwright.core.failures import TaskError
from dagwright.core.fair_queue import FairQueue
from dagwright.core.json_text import JsonText, batches
from dagwright.core.lookups import NeedsMoreRoomError
from dagwright.templates.process import WorkerProcess
from dagwright.templates.worker import ADVICE, CPU_SECONDS, OUT_OF_MEMORY

# As `Answers.fetch`.
Answer = Callable[[str, dict[str, Any], float], Awaitable[JsonText]]

SMALL_MIB = 56
LARGE_MIB = 160
# Of JSON text: the largest answer for a small worker, and what each worker keeps parsed between requests.
_SMALL_ROOM = _SMALL_CACHE = 2 * 2**20
_LARGE_CACHE = 36 * 2**20
_IDLE_SECONDS = 30
# After a Dag has outgrown a small worker, this many of its requests go straight to the large one.
_REQUESTS_KEPT_LARGE = 200
_LIMITS = {-signal.SIGPROF: f"{CPU_SECONDS} s of CPU", OUT_OF_MEMORY: f"{LARGE_MIB} MiB of memory"}


@dataclass(frozen=True)
class Reply:
    result: Any
    values: list[JsonText]


@dataclass
class _Pool:
    memory_mib: int
    room: float
    cache_bytes: int
    queue: FairQueue
    idle: dict[WorkerProcess, asyncio.TimerHandle] = field(default_factory=dict)


class _WorkerEndedError(Exception):
    pass


def namespace_of(owner: str) -> str:
    return owner.partition("/")[0]


class Workers:
    def __init__(self, new_process: Callable[[], WorkerProcess]) -> None:
        self._new_process = new_process
        self._small = _Pool(SMALL_MIB, _SMALL_ROOM, _SMALL_CACHE, FairQueue(2, share=1))
        self._large = _Pool(LARGE_MIB, math.inf, _LARGE_CACHE, FairQueue(1))
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._kept_large: LRUCache[str, int] = LRUCache(1000)
        self._alive: set[WorkerProcess] = set()
        self._ending: set[asyncio.Task[int]] = set()

    async def call(self, request: dict[str, Any], owner: str, answer: Answer | None = None) -> Reply:
        """Raises TaskError if the request fails, or runs into a limit."""
        namespace, lock = namespace_of(owner), self._locks.setdefault(owner, asyncio.Lock())
        async with lock:
            if self._starts_small(owner):
                async with self._small.queue.hold(namespace):
                    with suppress(NeedsMoreRoomError):
                        return await self._call_in(self._small, request, answer)
                self._kept_large[owner] = _REQUESTS_KEPT_LARGE
            async with self._large.queue.hold(namespace):
                with suppress(NeedsMoreRoomError):
                    return await self._call_in(self._large, request, answer)
                # The worker had served other requests, whose remains must not count against this one.
                return await self._call_in(self._large, request, answer)

    async def close(self) -> None:
        for worker in list(self._alive):
            self._end(worker)
        await asyncio.gather(*self._ending)

    def _starts_small(self, owner: str) -> bool:
        if left := self._kept_large.pop(owner, 0):
            self._kept_large[owner] = left - 1
            return False
        return self._small.queue.has_room(namespace_of(owner)) or not self._large.queue.has_room(namespace_of(owner))

    async def _call_in(self, pool: _Pool, request: dict[str, Any], answer: Answer | None) -> Reply:
        """Raises NeedsMoreRoomError where a new, large worker may still succeed."""
        used = self._take_idle(pool)
        worker = used or await self._start(pool)
        try:
            message, values = await _converse(worker, request | {"cache_bytes": pool.cache_bytes}, answer, pool.room)
        except _WorkerEndedError:
            self._alive.discard(worker)
            status = await worker.wait()
            if status != -signal.SIGPROF and (used or pool is self._small):
                raise NeedsMoreRoomError from None
            raise _failure(status) from None
        except BaseException:
            self._end(worker)
            raise
        pool.idle[worker] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end, worker)
        if "error" in message:
            raise TaskError(*message["error"])
        return Reply(message["result"], values)

    def _take_idle(self, pool: _Pool) -> WorkerProcess | None:
        while pool.idle:
            # The one that was used last, so that the other gets to end.
            worker, timer = pool.idle.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
            self._alive.discard(worker)
        return None

    async def _start(self, pool: _Pool) -> WorkerProcess:
        worker = self._new_process()
        await worker.start(pool.memory_mib)
        self._alive.add(worker)
        return worker

    def _end(self, worker: WorkerProcess) -> None:
        for pool in (self._small, self._large):
            if timer := pool.idle.pop(worker, None):
                timer.cancel()
        self._alive.discard(worker)
        worker.kill()
        self._ending.add(ending := asyncio.create_task(worker.wait()))
        ending.add_done_callback(self._ending.discard)


def _failure(status: int) -> TaskError:
    if limit := _LIMITS.get(status):
        return TaskError("TemplateError", f"a template needs more than the limit of {limit}. {ADVICE}")
    return TaskError("TemplateError", f"the process that renders templates ended with status {status}")


async def _converse(
    worker: WorkerProcess, request: dict[str, Any], answer: Answer | None, room: float
) -> tuple[Any, list[JsonText]]:
    """The worker's last message, and the values after it. The module `worker` describes the messages."""
    await _send(worker, request)
    while "ask" in (message := json.loads(await _receive(worker))) and answer:
        method, arguments = message["ask"]
        text = await answer(method, arguments, room)
        is_cached = text.digest in message["cached"]
        header = {"digest": text.digest, "size": text.size, "is_cached": is_cached}
        await _send(worker, header, () if is_cached else (*text.chunks, b""))
        del text  # It is not held while the worker renders.
    return message, [JsonText(await _receive_chunks(worker), *each) for each in message.get("values", ())]


async def _send(worker: WorkerProcess, message: dict[str, Any], lines: Iterable[bytes] = ()) -> None:
    for batch in batches(piece for line in (json.dumps(message).encode(), *lines) for piece in (line, b"\n")):
        await worker.write(batch)


async def _receive(worker: WorkerProcess) -> bytes:
    if not (line := await worker.read_line()).endswith(b"\n"):
        raise _WorkerEndedError
    return line[:-1]


async def _receive_chunks(worker: WorkerProcess) -> tuple[bytes, ...]:
    chunks = []
    while chunk := await _receive(worker):
        chunks.append(chunk)
    return tuple(chunks)
