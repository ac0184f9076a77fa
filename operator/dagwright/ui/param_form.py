"""A Dag's params as the fields of a form, and the form's answers as values of the right types."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from dagwright.core.params import defaults, resolve_params
from dagwright.resources.dag import DagSpec, Param
from dagwright.resources.problems import InvalidError, Problem

EXTRA = "extra"
# A browser sends each of these as CR LF.
_LINE_BREAK = re.compile(r"\r\n?|\n")

Control = Literal["choice", "number", "date", "line", "text", "json"]


@dataclass(frozen=True)
class Field:
    name: str
    param: Param
    control: Control
    initial: str
    choices: dict[str, str]
    """For a `choice` control: each value as JSON, with its label."""

    @property
    def key(self) -> str:
        return f"param.{self.name}"

    @property
    def holds_json(self) -> bool:
        return self.control in ("choice", "number", "json")


def fields_of(spec: DagSpec) -> list[Field]:
    known = defaults(spec)
    return [_field(name, param, known.get(name)) for name, param in spec.params.items()]


def takes_more(spec: DagSpec) -> bool:
    """Whether a run may give params that have no field."""
    return bool(spec.extra_params or spec.defaults.params or any(task.params for task in spec.tasks))


def read_params(spec: DagSpec, form: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Reads the form. Returns the params that differ from their defaults, and an error for each wrong field's key."""
    fields = {field.name: field for field in fields_of(spec)}
    given: dict[str, Any] = {}
    errors: dict[str, str] = {}
    try:
        given |= _object(form.get(EXTRA, "").strip() or "{}")
    except ValueError as error:
        errors[EXTRA] = str(error)
    for name, field in fields.items():
        text = _LINE_BREAK.sub("\n", form.get(field.key, field.initial))
        if text != _LINE_BREAK.sub("\n", field.initial):
            try:
                given[name] = _parse(text) if field.holds_json else text
            except ValueError as error:
                errors[field.key] = str(error)
    try:
        resolve_params(spec, given)
    except InvalidError as error:
        for problem in error.problems:
            if (name := str(problem.path[-1])) in fields:
                errors.setdefault(fields[name].key, problem.message)
            else:
                errors.setdefault(EXTRA, str(Problem((name,), problem.message)))
    return given, errors


def _field(name: str, param: Param, default: Any) -> Field:
    schema = param.json_schema
    kind = schema.get("type") or {bool: "boolean", int: "number", float: "number", str: "string"}.get(type(default))
    as_json = "" if param.required else json.dumps(default, ensure_ascii=False)
    if values := schema.get("enum") or ([True, False] if kind == "boolean" else []):
        values = [None, *values] if param.optional else values
        choices = {json.dumps(value, ensure_ascii=False): value for value in values}
        labels = {text: value if isinstance(value, str) else text for text, value in choices.items()}
        return Field(name, param, "choice", as_json, labels)
    if kind in ("integer", "number"):
        return Field(name, param, "number", as_json, {})
    if kind == "string" or (kind is None and param.required):
        text = default if isinstance(default, str) else ""
        control: Control = "text" if _LINE_BREAK.search(text) else "date" if schema.get("format") == "date" else "line"
        return Field(name, param, control, text, {})
    return Field(name, param, "json", "" if param.required else json.dumps(default, ensure_ascii=False, indent=2), {})


def _parse(text: str) -> Any:
    def finite(number: str) -> float:
        if not math.isfinite(float(number)):
            raise ValueError(f"JSON cannot hold {number}")
        return float(number)

    if not text.strip():
        raise ValueError("needs a value")
    try:
        return json.loads(text, parse_constant=finite, parse_float=finite)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"not a number or other JSON: {error}") from None


def _object(text: str) -> dict[str, Any]:
    if not isinstance(value := _parse(text), dict):
        raise ValueError('must be a JSON object, such as {"name": "value"}')
    return value
