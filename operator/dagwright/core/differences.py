"""What rendering has changed in a task, as JSON from which the rendered task can be made again."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

_SHOWN = 2000


def differences(written: M, rendered: M) -> dict[str, Any]:
    found = {}
    for name, field in type(written).model_fields.items():
        old, new = getattr(written, name), getattr(rendered, name)
        if old is not new and old != new:
            found[field.alias or name] = differences(old, new) if isinstance(old, BaseModel) else new
    return found


def abridged(found: Any, depth: int = 3) -> Any:
    """To be read by people: each long argument is cut to the start of its JSON."""
    if isinstance(found, dict) and depth:
        return {name: abridged(value, depth - 1) for name, value in found.items()}
    text = json.dumps(found, ensure_ascii=False)
    return found if len(text) <= _SHOWN else f"{text[:_SHOWN]}... ({len(text):,} characters in all)"


def with_differences(written: M, found: dict[str, Any]) -> M:
    """Nothing is validated: a rendered value may be one that no manifest can hold."""
    update = {}
    for name, field in type(written).model_fields.items():
        if (key := field.alias or name) in found:
            old = getattr(written, name)
            update[name] = with_differences(old, found[key]) if isinstance(old, BaseModel) else found[key]
    return written.model_copy(update=update)
