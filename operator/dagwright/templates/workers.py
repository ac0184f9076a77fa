"""The worker processes: started when a template needs one, and ended when they have been idle for a while.

A Dag uses one worker at a time and then queues up again, so one whose templates keep running into the limits leaves
the other workers free.
"""

import asyncio
import json
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from dagwright.core.failures import TaskError
from dagwright.templates.worker import ADVICE, CPU_SECONDS, MEMORY_MIB, OUT_OF_MEMORY

# Takes the name of a method of `Lookups` and its arguments, and gives the answer as JSON.
Answer = Callable[[str, dict[str, Any]], Awaitable[str]]

_WORKERS = 3
_IDLE_SECONDS = 30
_LIMITS = {-signal.SIGPROF: f"{CPU_SECONDS} s of CPU", OUT_OF_MEMORY: f"{MEMORY_MIB} MiB of memory"}


class Workers:
    def __init__(self) -> None:
        self._free = asyncio.Semaphore(_WORKERS)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._alive: dict[Process, asyncio.Task[Any]] = {}

    async def call(self, request: dict[str, Any], owner: str, answer: Answer | None = None) -> Any:
        """Raises TaskError if the request fails, or runs into a limit."""
        turn = self._turns.setdefault(owner, asyncio.Lock())
        async with turn, self._free:
            worker = await self._take()
            try:
                reply = await _exchange(worker, json.dumps(request))
                while answer and "ask" in reply:
                    reply = await _exchange(worker, await answer(*reply["ask"]))
            except BaseException:
                self._end(worker)
                raise
            self._idle[worker] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end, worker)
        if "error" in reply:
            raise TaskError(*reply["error"])
        return reply["result"]

    async def close(self) -> None:
        for worker in list(self._alive):
            self._end(worker)
        await asyncio.gather(*self._alive.values())

    async def _take(self) -> Process:
        while self._idle:
            # The one that was used last, so that the others get to end.
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.returncode is None:
                return worker
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "dagwright.templates.worker"),
            stdin=PIPE,
            stdout=PIPE,
            limit=MEMORY_MIB * 2**20,
            # Ctrl-C is for its parent to handle.
            start_new_session=True,
        )
        self._alive[worker] = asyncio.create_task(worker.wait())
        self._alive[worker].add_done_callback(lambda _: self._alive.pop(worker))
        return worker

    def _end(self, worker: Process) -> None:
        if timer := self._idle.pop(worker, None):
            timer.cancel()
        with suppress(ProcessLookupError):
            worker.kill()


async def _exchange(worker: Process, line: str) -> Any:
    assert worker.stdin and worker.stdout
    worker.stdin.write(line.encode() + b"\n")
    reply = await worker.stdout.readline()
    if reply.endswith(b"\n"):
        return json.loads(reply)
    if limit := _LIMITS.get(await worker.wait()):
        raise TaskError("TemplateError", f"a template needs more than the limit of {limit}. {ADVICE}")
    raise TaskError("TemplateError", f"the process that renders templates ended with status {worker.returncode}")
