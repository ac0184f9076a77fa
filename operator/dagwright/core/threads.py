"""How pure work that may be long is moved off the event loop. A caller without threads runs it inline."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class InThread(Protocol):
    """Calls a function away from the event loop, as `asyncio.to_thread` does."""

    def __call__(self, function: Callable[..., T], /, *args: Any) -> Awaitable[T]: ...


async def call_inline(function: Callable[..., T], /, *args: Any) -> T:
    return function(*args)
