"""A Dag's params as the fields of a form, and the form's answers as values of the right types.

It evaluates no schema, which a tenant has written. The operation that gets the values does that.
"""

import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic.alias_generators import to_camel

from dagwright.api.errors import ClientError, RefusedError
from dagwright.core.param_text import types_of, value_of
from dagwright.core.params import defaults
from dagwright.resources.dag import DagSpec
from dagwright.resources.params import Param
from dagwright.resources.values import check_numbers
from dagwright.ui.wording import as_json

EXTRA = "extra"
WHOLE_FORM = ""
# A browser sends each of these as CR LF.
_LINE_BREAK = re.compile(r"\r\n?|\n")
_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_MOST_DIGITS = 1000

Control = Literal["choice", "number", "date", "line", "text", "any", "json"]


@dataclass(frozen=True)
class Field:
    name: str
    param: Param
    control: Control
    initial: str
    choices: dict[str, str]
    """For a `choice` control: each value as JSON, with its label."""
    may_be_null: bool
    """Whether an empty field stands for null."""

    @property
    def key(self) -> str:
        return f"param.{self.name}"

    def read(self, text: str) -> Any:
        """Raises ValueError."""
        is_text = self.control in ("line", "text", "date")
        if not (text if is_text else text.strip()) and self.may_be_null:
            return None
        if is_text:
            return text
        if not text.strip():
            raise ValueError("needs a value")
        if self.control == "number":
            return _number(text.strip(), self.param)
        if self.control == "any" and not text.lstrip().startswith(("[", "{")):
            return check_numbers(value_of(text, self.param))
        return _json(text)


def fields_of(spec: DagSpec) -> list[Field]:
    known = defaults(spec)
    return [_field(name, param, known.get(name)) for name, param in spec.params.items()]


def takes_more(spec: DagSpec) -> bool:
    """Whether a run may give params that have no field."""
    return bool(spec.extra_params or spec.defaults.params or any(task.params for task in spec.tasks))


def read_params(spec: DagSpec, form: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Reads the form. Returns the params that differ from their defaults, and an error for each wrong field's key."""
    given: dict[str, Any] = {}
    errors: dict[str, str] = {}
    try:
        given |= _object(form.get(EXTRA, "").strip() or "{}")
    except ValueError as error:
        errors[EXTRA] = str(error)
    for field in fields_of(spec):
        text = _LINE_BREAK.sub("\n", form.get(field.key, field.initial))
        try:
            if text != _LINE_BREAK.sub("\n", field.initial):
                given[field.name] = field.read(text)
            elif field.param.required and field.name not in given:
                raise ValueError("the Dag requires this param")
        except ValueError as error:
            errors[field.key] = str(error)
    return given, errors


def errors_at_fields(error: ClientError, spec: DagSpec, keys: Collection[str]) -> dict[str, str]:
    """An operation's refusal, by the keys of the fields at fault. `keys` are those of the form's other fields."""
    errors: dict[str, str] = {}
    for problem in error.problems if isinstance(error, RefusedError) else ():
        match problem.path[1:] if problem.path[:1] == ("spec",) else problem.path:
            case ("params", str(name), *_) if name in spec.params:
                errors.setdefault(f"param.{name}", problem.message)
            case ("params", str(name), *_) if takes_more(spec):
                errors.setdefault(EXTRA, f"{name}: {problem.message}")
            case (str(name), *_) if to_camel(name) in keys:
                errors.setdefault(to_camel(name), problem.message)
            case _:
                errors.setdefault(WHOLE_FORM, str(problem))
    return errors or {WHOLE_FORM: str(error)}


def _field(name: str, param: Param, default: Any) -> Field:
    schema, types = param.json_schema, set(types_of(param))
    may_be_null = not param.required and (param.optional or default is None or "null" in types)
    types.discard("null")
    enum = schema.get("enum")
    if values := enum if isinstance(enum, list) and enum else [True, False] if types == {"boolean"} else []:
        values = [None, *values] if may_be_null else values
        choices = {json.dumps(value, ensure_ascii=False): _label(value) for value in values}
        initial = "" if param.required else json.dumps(default, ensure_ascii=False)
        return Field(name, param, "choice", initial, choices, may_be_null)
    control: Control
    initial = "" if default is None else as_json(default, 2)
    if types and types <= {"integer", "number"}:
        control = "number"
    elif types == {"string"} or (not types and param.required):
        initial = default if isinstance(default, str) else ""
        control = "text" if _LINE_BREAK.search(initial) else "date" if schema.get("format") == "date" else "line"
    elif types and types <= {"array", "object"}:
        control = "json"
    else:
        control, initial = "any", default if isinstance(default, str) else initial
    return Field(name, param, control, initial, {}, may_be_null)


def _label(value: Any) -> str:
    return "Not set" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _number(text: str, param: Param) -> int | float | str:
    if not _NUMBER.fullmatch(text):
        raise ValueError("not a number. Write it in digits, such as 5 or 2.5")
    if len(text) > _MOST_DIGITS:
        raise ValueError(f"may have {_MOST_DIGITS:,} digits at most")
    if not _INTEGER.fullmatch(text):
        if not math.isfinite(float(text)):
            raise ValueError(f"JSON cannot hold {text}")
        return float(text)
    if -(2**63) <= (number := int(text)) < 2**63:
        return number
    if param.json_schema.get("type") == "integer":
        return str(number)  # Kubernetes would round it. The operator reads the text back as a number.
    raise ValueError("too large: Kubernetes rounds integers past 64 bits, unless the param's schema has type: integer")


def _json(text: str) -> Any:
    def integer(digits: str) -> int:
        if len(digits) > _MOST_DIGITS:
            raise ValueError(f"a number may have {_MOST_DIGITS:,} digits at most")
        return int(digits)

    try:
        return check_numbers(json.loads(text, parse_int=integer))
    except json.JSONDecodeError as error:
        example = 'Put text in double quotes, as in ["a", "b"] or {"name": "value"}'
        raise ValueError(f"not JSON, from line {error.lineno}, column {error.colno}. {example}") from None
    except RecursionError:
        raise ValueError("this JSON is nested too deeply") from None


def _object(text: str) -> dict[str, Any]:
    if not isinstance(value := _json(text), dict):
        raise ValueError('must be a JSON object, such as {"name": "value"}')
    return value
