"""Spreads many small pieces of work over iterations of the event loop, so that their sum never holds it for long."""

import asyncio

from dagwright.core.fair_queue import FairQueue

# Work is counted in steps: parsing or writing a byte, or one node of a template on a byte. This many take up to 40 ms.
MOST_STEPS = 1_000_000


class Pacer:
    """It counts work and not time, so the order of events does not depend on the machine's speed."""

    def __init__(self) -> None:
        self._deferred = FairQueue(1)
        self._steps = 0

    async def wait(self, namespace: str) -> None:
        """Returns at once, unless this iteration has done its share of work."""
        if self._steps >= MOST_STEPS:
            async with self._deferred.hold(namespace):
                await asyncio.sleep(0)

    def charge(self, steps: int) -> None:
        if steps and not self._steps:
            asyncio.get_running_loop().call_soon(self._reset)
        self._steps += steps

    def _reset(self) -> None:
        self._steps = 0
