"""A limit on how often each caller may ask."""

import time
from collections.abc import Callable, Hashable


class RateLimit:
    """A token bucket for each caller, which allows a burst of one second's requests."""

    def __init__(self, per_second: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._cost = 1 / per_second
        self._clock = clock
        self._full_again_at: dict[Hashable, float] = {}
        self._swept_at = clock()

    def allows(self, caller: Hashable) -> bool:
        now = self._clock()
        if now - self._swept_at > 60:
            self._full_again_at = {key: at for key, at in self._full_again_at.items() if at > now}
            self._swept_at = now
        backlog = max(self._full_again_at.get(caller, now) - now, 0)
        if backlog + self._cost / 2 > 1:
            return False
        self._full_again_at[caller] = now + backlog + self._cost
        return True
