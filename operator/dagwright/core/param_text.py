"""Reads a param's value from the text that someone has typed, on a command line or in a form."""

import json
from typing import Any

from dagwright.resources.params import Param


def value_of(text: str, param: Param | None) -> Any:
    """Reads the text as JSON or as a string, whichever suits the param."""
    types = types_of(param) if param else []
    choices = param.json_schema.get("enum") if param else None
    if types == ["string"] or (isinstance(choices, list) and text in choices):
        return text
    try:
        value = json.loads(text)
        written = json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    if type(value) is int and types == ["integer"] and abs(value) >= 2**63:
        # Kubernetes would round it, so it travels as text.
        return text
    if "string" in types and value is not None and _json_type(value).isdisjoint(types):
        return text
    # A version such as 3.10 is no number unless the param says so.
    return text if isinstance(value, float) and written != text and "number" not in types else value


def types_of(param: Param) -> list[str]:
    """The JSON types that a param takes: those of its schema, or else that of its default."""
    declared = param.json_schema.get("type")
    if declared:
        # A broken Dag can be triggered too, so its schema may be anything.
        return [*map(str, declared if isinstance(declared, list) else [declared])]
    return [] if param.default is None or "enum" in param.json_schema else sorted(_json_type(param.default))


def _json_type(value: Any) -> set[str]:
    names = {str: {"string"}, bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, list: {"array"}}
    return names.get(type(value), {"object"})
