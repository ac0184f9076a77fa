"""Storing the output of a local task, as a pod's is stored."""

from functools import lru_cache

from dagwright.resources.settings import Limits
from dagwright.store.database import Database
from dagwright.store.logs import Log, LogKeeper

# The tasks of a run share their writes.
_keeper = lru_cache(maxsize=1)(LogKeeper)


class ProcessLog:
    def __init__(self, database: Database, limits: Limits, attempt: str, run_id: int) -> None:
        self._keeper = _keeper(database, limits)
        self._log = Log(run_id, attempt)

    def write(self, data: bytes) -> None:
        self._keeper.append(self._log, data)

    async def close(self) -> None:
        """Returns once all of it is stored."""
        await self._keeper.end(self._log)
