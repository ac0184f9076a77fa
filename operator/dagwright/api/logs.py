"""The log of an attempt."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from dagwright.api.operation import HistoryQuery, RunRef, Text
from dagwright.api.views import View


@dataclass(slots=True)
class LogChunk(View):
    text: str
    """Gaps are lines that start with `[dagwright:`."""
    start: int
    """Where this chunk begins in the task's output."""
    offset: int
    """Where to ask for the next."""
    more: bool
    """More is stored already: ask again at once."""
    finished: bool
    """Nothing will ever follow."""


class ReadLog(HistoryQuery[LogChunk]):
    """Up to about 512 KiB of an attempt's log."""

    path = "runs/{run}/attempts/{attempt}/log"

    run: RunRef
    attempt: Text
    offset: Annotated[int, Field(gt=-(2**62), lt=2**62)] = 0
    """In bytes. A negative one counts from the end."""
