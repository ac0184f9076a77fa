"""The ids of runs, asset events and outbox entries."""

from dagwright.engine.background import Clock


class Ids:
    """They rise with time, so that engines which share a file, or start on an older database, do not repeat one."""

    def __init__(self, now: Clock) -> None:
        self._now, self._last = now, 0

    def continue_after(self, highest: int) -> None:
        self._last = highest

    def next(self) -> int:
        self._last = max(self._last + 1, int(self._now() * 1_000_000))
        return self._last
