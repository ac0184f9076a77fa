"""Tasks that do nothing: points at which to join or split."""

from dagwright.core.records import Instance
from dagwright.engine.executors.base import Executor
from dagwright.engine.state import Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting


class EmptyExecutor(Executor):
    def __init__(self, tries: Tries, waiting: Waiting) -> None:
        self._tries, self._waiting = tries, waiting

    def start(self, run: Run, instance: Instance) -> None:
        if run.suspended:
            self._waiting.prepare(run, instance, _nothing, lambda _: self._tries.succeed(run, instance))
        else:
            self._tries.succeed(run, instance)


async def _nothing() -> None:
    return None
