"""What an object's status says of it. Any field of a custom resource may hold anything, so reading one never raises."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

Object = dict[str, Any]

FAILURE_CONDITION = "FailureCondition"
_REASON = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_LONGEST_MESSAGE = 600


class Standing(Enum):
    OUTDATED = auto()
    """Its controller has not seen the latest change, so its status tells nothing yet."""
    IN_PROGRESS = auto()
    SUCCEEDED = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Verdict:
    standing: Standing
    reason: str = ""
    message: str = ""
    is_final: bool = False
    """The object has run to its end, and will not change its mind."""


def succeeded(is_final: bool = False) -> Verdict:
    return Verdict(Standing.SUCCEEDED, is_final=is_final)


def in_progress(message: object = "") -> Verdict:
    return Verdict(Standing.IN_PROGRESS, message=one_line(message))


def failed(reason: object, message: object, is_final: bool = False) -> Verdict:
    return Verdict(Standing.FAILED, reason_or(reason, "ResourceFailed"), one_line(message), is_final)


def reason_or(reason: object, otherwise: str) -> str:
    return reason if isinstance(reason, str) and _REASON.fullmatch(reason) else otherwise


def one_line(text: object) -> str:
    """Someone else's text, made fit for a task's message."""
    if not isinstance(text, str):
        return ""
    line = "".join(each if each.isprintable() else " " for each in text[:_LONGEST_MESSAGE])
    return " ".join(line.split()).rstrip(".") + "..." * (len(text) > _LONGEST_MESSAGE)


def field_at(body: Any, path: str) -> Any:
    """The value at a path such as `status.phase`, or None."""
    for key in path.split("."):
        body = body.get(key) if isinstance(body, dict) else None
    return body


def number_at(body: Object, path: str, otherwise: int = 0) -> int:
    return value if type(value := field_at(body, path)) is int else otherwise


def condition_of(body: Object, kind: str, status: str | None = "True") -> Object:
    """The condition of that type if it has that status, or any for None. Otherwise it is empty."""
    conditions = field_at(body, "status.conditions")
    for each in conditions if isinstance(conditions, list) else ():
        if field_at(each, "type") == kind and status in (None, each.get("status")):
            return dict(each)
    return {}


def kind_of(body: Object) -> tuple[str, str]:
    """Its group and its kind."""
    return body["apiVersion"].rpartition("/")[0], body["kind"]
