"""What the history API and its client agree on: `GET ROOT/NAMESPACE/QUESTION?arguments=JSON`."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache
from typing import Any

from pydantic import TypeAdapter

ROOT = "/history/v1"
TOKEN_HEADER = "X-Dagwright-Token"
AUDIENCE = "dagwright-history"


class Refusal(StrEnum):
    """Unlike any reason of the API server's, whose own errors come by the same way."""

    FORBIDDEN = "HistoryForbidden"
    MISSING = "NotInHistory"
    BAD_QUESTION = "BadQuestion"
    UNAVAILABLE = "HistoryUnavailable"


adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""What writes and reads an answer of the given type."""
