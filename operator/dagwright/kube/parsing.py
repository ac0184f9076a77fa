"""Turns an object from the API server into its model, whatever a tenant has managed to store in it."""

import asyncio
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pydantic import ValidationError

from dagwright.core.nesting import is_deeper
from dagwright.core.threads import InThread
from dagwright.kube.objects import DEEPEST, Object, encoded
from dagwright.resources.base import API_VERSION, Model
from dagwright.resources.notifier import MOST_RULES, Notify
from dagwright.resources.problems import InvalidError, Problem, problems_of
from dagwright.resources.status import State, Status
from dagwright.resources.values import parse_time

M = TypeVar("M", bound=Model)

# An object of this size takes a few milliseconds, and should not wait for a thread behind larger ones.
_INLINE_BYTES = 32 * 1024
_PROBLEMS_SHOWN = 20
# pydantic describes all errors or none, in one call that holds the GIL.
_PROBLEMS_DESCRIBED = 5000
_TIMES = ("watermark", "scheduledSince", "startedAt", "recordedAt")
# Leaves room to count on in a 32-bit column.
_LARGEST_COUNT = 2**30


class ObjectParser:
    """Parses large objects in a thread, one at a time for each namespace."""

    def __init__(self, in_thread: InThread) -> None:
        self._in_thread = in_thread
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def parse(self, model: type[M], body: Object) -> M:
        if (text := encoded(body)) and len(text) <= _INLINE_BYTES:
            return parse(model, body)
        async with self._locks.setdefault(body["metadata"]["namespace"], asyncio.Lock()):
            return await self._in_thread(parse, model, body)


def parse(model: type[M], body: Object) -> M:
    """Raises InvalidError for a spec that the CRD's schema accepts and the model does not."""
    if is_deeper(body.get("spec"), DEEPEST):
        raise InvalidError([Problem(("spec",), f"a value is nested more than {DEEPEST} deep. Flatten it")])
    known = {"apiVersion": API_VERSION, "kind": model.__name__, "status": parse_status(model, body)}
    try:
        return model.model_validate(body | known)
    except ValidationError as error:
        if (count := error.error_count()) > _PROBLEMS_DESCRIBED:
            problem = Problem(("spec",), f"{count:,} values are not valid. `dagwright validate` lists them")
            raise InvalidError([problem]) from None
        raise InvalidError(problems_of(error)[:_PROBLEMS_SHOWN]) from None


def parse_status(model: type[Model], body: Object) -> Status:
    """Leaves out each field that the operator cannot have written, since the engine restores state from a status."""
    status_model: type[Status] = type(model.model_fields["status"].default)
    fields = {name: value for name, value in (body.get("status") or {}).items() if _is_plausible(name, value)}
    try:
        return status_model.model_validate(fields)
    except ValidationError as error:
        wrong = {problem.path[0] for problem in problems_of(error)}
        return status_model.model_validate({name: value for name, value in fields.items() if name not in wrong})


def parse_notify(body: Object) -> list[Notify]:
    """Those entries of a Dag's `notify` that can be read, where the Dag as a whole cannot."""
    rules, given = [], (body.get("spec") or {}).get("notify")
    for entry in given[:MOST_RULES] if isinstance(given, list) else ():
        with suppress(ValidationError):
            rules.append(Notify.model_validate(entry))
    return rules


def _is_plausible(field: str, value: Any) -> bool:
    if field in _TIMES:
        try:
            return MINYEAR < parse_time(str(value)).year < MAXYEAR
        except ValueError:
            return False
    if field == "counts":
        return isinstance(value, dict) and value.keys() <= set(State) and all(map(_is_count, value.values()))
    return _is_count(value) or not isinstance(value, int)


def _is_count(value: Any) -> bool:
    return isinstance(value, int) and 0 <= value <= _LARGEST_COUNT
