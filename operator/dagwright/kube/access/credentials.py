"""What proves who is asking, and a cache that renews it."""

import asyncio
import base64
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from dagwright.kube.access.errors import AccessError


@dataclass(frozen=True)
class Credential:
    authorization: str = field(default="", repr=False)
    """The value of that header."""
    certificate: bytes = field(default=b"", repr=False)
    """A client certificate and its key, as PEM."""
    expires: float = math.inf

    def __post_init__(self) -> None:
        if not self.authorization.isprintable():
            raise AccessError("the token has a line break or another control character in it")


def bearer(token: str) -> str:
    return f"Bearer {token.strip()}" if token else ""


def basic(username: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{username}:{password}'.encode()).decode()}"


class Credentials:
    """Keeps a credential until it expires or is refused. Event loops on several threads may share it.

    `fetch` may block for as long as a login takes. It runs once for all who wait, and outlives their timeouts.
    """

    def __init__(self, fetch: Callable[[], Credential] | None = None) -> None:
        """Without `fetch`, requests are anonymous."""
        self._fetch, self._lock = fetch, threading.Lock()
        self._current: Credential | None = None
        self._fetching: Future[Credential] | None = None

    async def get(self) -> Credential:
        if self._fetch is None:
            return Credential()
        with self._lock:
            if self._current and time.time() < self._current.expires:
                return self._current
            if (fetching := self._fetching) is None:
                fetching = self._fetching = Future()
                fetching.set_running_or_notify_cancel()  # From here on, no waiter can cancel it.
                threading.Thread(target=self._renew, args=(self._fetch, fetching), daemon=True).start()
        return await asyncio.wrap_future(fetching)

    def discard(self, refused: Credential) -> None:
        with self._lock:
            if self._current is refused:
                self._current = None

    def _renew(self, fetch: Callable[[], Credential], result: Future[Credential]) -> None:
        try:
            credential = fetch()
        except Exception as error:
            with self._lock:
                self._fetching = None
            result.set_exception(error)
        else:
            with self._lock:
                self._current, self._fetching = credential, None
            result.set_result(credential)
