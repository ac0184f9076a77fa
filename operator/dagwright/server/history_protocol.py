"""What the history API and its client agree on: `GET ROOT/NAMESPACE/QUESTION?arguments=JSON`."""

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


@cache
def adapter(view: Any) -> TypeAdapter[Any]:
    return TypeAdapter(view)
