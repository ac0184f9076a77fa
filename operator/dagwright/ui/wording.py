"""How times, sizes, states and values read on the pages. Each function is a template filter that gives plain text."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from jinja2.filters import do_filesizeformat

from dagwright.core.durations import duration
from dagwright.core.nesting import is_deeper
from dagwright.core.records import instance_name
from dagwright.resources.status import State

# The states in order of how urgently they need attention.
URGENCY = (
    State.FAILED,
    State.RUNNING,
    State.UP_FOR_RETRY,
    State.WAITING,
    State.QUEUED,
    State.UPSTREAM_FAILED,
    State.CANCELLED,
    State.PENDING,
    State.SUCCESS,
    State.SKIPPED,
)
# The icons are named for tasks' states. Runs, attempts and actions borrow them.
_ICONS = {
    "succeeded": State.SUCCESS,
    "applied": State.SUCCESS,
    "refused": State.FAILED,
    "fatal": State.FAILED,
    "disrupted": State.UPSTREAM_FAILED,
    "never_ran": State.SKIPPED,
    "again": State.WAITING,
}
_LONGEST_INDENTED, _DEEPEST_INDENTED = 100_000, 12


def icon_name(state: str) -> str:
    """The name of the state's icon, which is also its CSS class."""
    return _ICONS.get(state.lower(), state.lower())


def label(word: str) -> str:
    return word.replace("_", " ").capitalize()


def by_urgency(counts: Mapping[str, int]) -> list[tuple[State, int]]:
    return [(state, counts[state]) for state in URGENCY if counts.get(state)]


def moment(when: float | datetime, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    """In UTC. Pages use the macros `at` and `ago`, which follow the reader's choice of zone."""
    return (when.astimezone(UTC) if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)).strftime(pattern)


def logical(when: datetime, zone: str, pattern: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    """A logical date or an end of an interval. It is in the Dag's zone, whichever zone the reader has chosen."""
    try:
        return when.astimezone(ZoneInfo(zone)).strftime(pattern)
    except (OverflowError, ZoneInfoNotFoundError):
        return moment(when, pattern)


def relative(when: float) -> str:
    ahead = when - time.time()
    for unit, seconds in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if abs(ahead) >= seconds:
            amount = counted(round(abs(ahead) / seconds), unit)
            return f"in {amount}" if ahead > 0 else f"{amount} ago"
    return "in under a minute" if ahead > 1 else "just now"


def took(start: float | None, end: float | None) -> str:
    return "" if start is None else duration((end or time.time()) - start)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(count: int) -> str:
    return f"{count} B" if count < 1024 else do_filesizeformat(count, binary=True)


def run_name(ref: str) -> str:
    return ref.partition("~")[0]


def as_json(value: Any, indent: int | None = None) -> str:
    """A long or deep value gets no indent, which is slow to write and could make it a hundred times as long."""
    text = json.dumps(value, ensure_ascii=False)
    if indent is None or len(text) > _LONGEST_INDENTED or is_deeper(value, _DEEPEST_INDENTED):
        return text
    return json.dumps(value, ensure_ascii=False, indent=indent)


def as_fields(rendered: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A row for each field that is set, such as `python.source`. Text is not quoted, so that code reads as code."""
    for name, field in rendered.items():
        parts = {f"{name}.{key}": value for key, value in field.items()} if isinstance(field, dict) else {name: field}
        for path, value in parts.items():
            if value not in (None, {}, []):
                yield path, value if isinstance(value, str) else as_json(value, 2)


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(icon_name, label, by_urgency, moment, logical, relative, duration, took),
        *(counted, size, instance_name, run_name, as_json, as_fields),
    )
}
