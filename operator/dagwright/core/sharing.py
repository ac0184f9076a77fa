"""Data that many instances have in common, such as a run's params, so that work on it is done once for all of them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from cachetools import LRUCache

from dagwright.core.json_text import JsonText

T = TypeVar("T")

_CACHE_BYTES = 8 * 2**20
_ENTRY_BYTES = 1024


class SharedDict(dict[str, Any]):
    """A dict that nobody changes once it is made, and whose derived forms can therefore be cached."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(values)
        self.identity = object()
        """A cache key that does not keep the data alive."""


def cached_if_shared(size_of: Callable[[T], int]) -> Callable[[Callable[[Any], T]], Callable[[Any], T]]:
    """Caches a function's result for each `SharedDict`, within a limit on bytes. Other values are not cached."""

    def decorate(function: Callable[[Any], T]) -> Callable[[Any], T]:
        # No result counts as more than half of the cache, or a large one would be made anew for every instance.
        cache: LRUCache[object, T] = LRUCache(
            _CACHE_BYTES, lambda result: min(size_of(result) + _ENTRY_BYTES, _CACHE_BYTES // 2)
        )

        @wraps(function)
        def cached(value: Any) -> T:
            if not isinstance(value, SharedDict):
                return function(value)
            if value.identity not in cache:
                cache[value.identity] = function(value)
            return cache[value.identity]

        return cached

    return decorate


def _size(text: JsonText) -> int:
    return text.size


@cached_if_shared(_size)
def json_text_of(value: Any) -> JsonText:
    return JsonText.of(value)
