"""The history of this machine, as the commands and `dagwright ui --local` read it."""

import asyncio
from typing import Any

from dagwright.api.operation import HistoryQuery, Operation
from dagwright.app.killed_runs import end_killed_runs
from dagwright.client.local import LocalClient


class LocalHistory(LocalClient):
    """Ends killed runs before each query, since a page or `dagwright watch` may be open when one is killed."""

    async def _answer(self, operation: Operation[Any]) -> object:
        if isinstance(operation, HistoryQuery):
            await asyncio.to_thread(end_killed_runs, self._database)
        return await super()._answer(operation)
