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
    """Why a request was refused. No name is one of the API server's, whose errors reach the client as well."""

    FORBIDDEN = "HistoryForbidden"
    MISSING = "NotInHistory"
    BAD_QUESTION = "BadQuestion"
    UNAVAILABLE = "HistoryUnavailable"


adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""The cached serializer and parser for answers of the given type."""
