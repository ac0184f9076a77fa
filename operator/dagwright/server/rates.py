"""A limit on how often each caller may ask."""

import time
from collections.abc import Callable, Hashable


class RateLimit:
    """Lets a caller make one second's requests at once, and then as many as time earns it."""

    def __init__(self, per_second: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._cost = 1 / per_second
        self._clock = clock
        self._paid_off_at: dict[Hashable, float] = {}
        self._swept_at = clock()

    def allows(self, caller: Hashable) -> bool:
        now = self._clock()
        if now - self._swept_at > 60:
            self._paid_off_at = {key: at for key, at in self._paid_off_at.items() if at > now}
            self._swept_at = now
        owed = max(self._paid_off_at.get(caller, now) - now, 0)
        if owed + self._cost / 2 > 1:
            return False
        self._paid_off_at[caller] = now + owed + self._cost
        return True
