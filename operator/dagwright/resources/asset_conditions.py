"""The parts of a condition on assets. Each is an asset's name, or `{"all": PARTS}` or `{"any": PARTS}`.

A structural schema cannot refer to itself, so the parts are plain JSON, and are checked here and not by the API server.
"""

import reprlib
from collections.abc import Iterator, Set
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema

from dagwright.resources.values import SCHEMALESS

DEEPEST = 8
MOST_NESTED_ASSETS = 200

Condition = str | dict[str, list[Any]]


def split(condition: dict[str, list[Any]]) -> tuple[str, list[Condition]]:
    """`all` or `any`, and the parts."""
    [(word, parts)] = condition.items()
    return word, parts


def names_in(condition: Condition) -> Iterator[str]:
    if isinstance(condition, str):
        yield condition
    else:
        for part in split(condition)[1]:
            yield from names_in(part)


def spelled_out(condition: Condition) -> str:
    """As in `a and (b or c)`."""
    if isinstance(condition, str):
        return condition
    word, parts = split(condition)
    texts = (part if isinstance(part, str) else f"({spelled_out(part)})" for part in parts)
    return (" and " if word == "all" else " or ").join(texts)


def has_all(condition: Condition) -> bool:
    """Whether there is an `all` in it, so that an update may not be enough by itself."""
    return not isinstance(condition, str) and ("all" in condition or any(map(has_all, split(condition)[1])))


def awaited(condition: Condition, updated: Set[str]) -> list[str]:
    """Assets of which at least one must still be updated. It is empty once the condition is met."""
    if isinstance(condition, str):
        return [] if condition in updated else [condition]
    word, parts = split(condition)
    lacking = (awaited(part, updated) for part in parts)
    if word == "all":
        return next(filter(None, lacking), [])
    choices = list(lacking)
    return list(dict.fromkeys(name for names in choices for name in names)) if all(choices) else []


def _check_part(part: Any, depth: int = 2) -> Any:
    if isinstance(part, str):
        return part
    if not (isinstance(part, dict) and list(part) in (["all"], ["any"])):
        # Not `str`, which fails on data that is nested deeply enough.
        raise ValueError(f"{reprlib.repr(part)[:60]} must be an asset's name as text, or have exactly one of all, any")
    if depth > DEEPEST:
        raise ValueError(f"all and any are nested deeper than the limit of {DEEPEST} levels")
    word, parts = split(part)
    if not (isinstance(parts, list) and parts):
        raise ValueError(f"{word} must be a list of at least one asset or condition")
    for each in parts:
        _check_part(each, depth + 1)
    return part


def _check_size(parts: list[Condition]) -> list[Condition]:
    is_nested = not all(isinstance(part, str) for part in parts)
    if is_nested and (count := sum(1 for _ in names_in({"all": parts}))) > MOST_NESTED_ASSETS:
        raise ValueError(
            f"a nested condition may name {MOST_NESTED_ASSETS} assets, and this one names {count:,}. "
            "Give a part of it a Dag of its own, whose task updates another asset"
        )
    return parts


Parts = Annotated[
    list[Annotated[Any, AfterValidator(_check_part), WithJsonSchema(SCHEMALESS)]],
    Field(min_length=1, fail_fast=True),
    AfterValidator(_check_size),
]
