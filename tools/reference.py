"""The reference pages, and the commented values.yaml."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from dagwright.resources.base import API_VERSION, Model
from dagwright.resources.crds import KINDS, Schema, structural_schema
from dagwright.resources.descriptions import descriptions
from dagwright.resources.values import Duration, Name, Time
from tools.chart_values import DERIVED, Values

_FORMATS = {
    TypeAdapter(kind).json_schema()["pattern"]: name
    for name, kind in {"duration": Duration, "time": Time, "name": Name}.items()
}


def _type(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"] if value)
    if "items" in schema:
        return f"{'' if 'type' in schema else 'one or a '}list of {_type(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map of {_type(schema['additionalProperties'])}"
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    return str(_FORMATS.get(schema.get("pattern"), schema.get("type", "any")))


def _described(schema: Schema) -> tuple[str, str]:
    """The description, and the default that it ends with."""
    text, _, default = schema.get("description", "").partition(" Default: ")
    return text, default.removesuffix(".")


def _fields(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Schema, bool]]:
    """Each field at any depth, with its path and whether it is required."""
    if "items" in schema:
        yield from _fields(schema["items"], f"{prefix}[]")
    if "additionalProperties" in schema:
        yield from _fields(schema["additionalProperties"], f"{prefix}.NAME")
    for name, field in schema.get("properties", {}).items():
        path = f"{prefix}.{name}".lstrip(".")
        yield path, field, name in schema.get("required", ())
        yield from _fields(field, path)


def _table(schema: Schema, leave_out: str = "$^") -> str:
    lines = ["| Field | Type | Default | Meaning |", "|---|---|---|---|"]
    for path, field, required in _fields(schema):
        if not re.match(leave_out, path):
            text, default = _described(field)
            cells = (f"`{path}`", _type(field), "required" if required else DERIVED.get(path, default), text)
            lines.append("| " + " | ".join(cell.replace("|", r"\|").replace("\n", " ") for cell in cells) + " |")
    return "\n".join(lines)


def fields_page() -> str:
    parts = [
        "# Fields",
        f"Every kind is namespaced, in `{API_VERSION}`. `kubectl explain dag.spec.tasks` gives the same text. For "
        "completion and checks in an editor, point its YAML support at [dagwright.schema.json](dagwright.schema.json).",
        "A duration is written `90s`, `5m`, `1h30m` or `7d`. A time is a date, in the Dag's zone, or RFC 3339. "
        "A name has up to 250 letters, digits, `_`, `-` and `.`.",
    ]
    for kind in KINDS:
        schema = structural_schema(kind.model)
        spec, status = schema["properties"]["spec"], schema["properties"]["status"]
        parts += [f"## {kind.name}", f"{schema['description']} Short name: `{kind.short_name}`."]
        parts += [f"### {kind.name} spec", _table(spec, leave_out=r"tasks\[|defaults\.")]
        if shared := spec["properties"].get("defaults"):
            own = _table(spec["properties"]["tasks"]["items"], leave_out=rf"({'|'.join(shared['properties'])})\b")
            parts += ["### Task", "An entry of `spec.tasks` has these fields, and any task setting.", own]
            parts += ["### Task settings", "Set on a task, or for all tasks in `spec.defaults`.", _table(shared)]
        parts += [f"### {kind.name} status", _table(status, leave_out=r"conditions\[")]
    return "\n\n".join(parts) + "\n"


def values_page() -> str:
    intro = "Give these to `helm install` with `--set` or `--values`. An unknown name is refused."
    return f"# Chart values\n\n{intro}\n\n{_table(structural_schema(Values))}\n"


def _value_lines(values: Model, prefix: str = "") -> Iterator[str]:
    dumped: dict[str, Any] = values.model_dump(mode="json")
    for attribute, field in type(values).model_fields.items():
        name, value = field.alias or attribute, getattr(values, attribute)
        if prefix + name in DERIVED:
            continue
        if not prefix:
            yield ""
        text = descriptions(type(values)).get(attribute, "")
        yield from textwrap.wrap(text, 116, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, Model):
            yield f"{name}:"
            yield from (f"  {line}" for line in _value_lines(value, f"{prefix}{name}."))
        else:
            yield f"# {name}:" if value is None else f"{name}: {json.dumps(dumped[name])}"


def values_file() -> str:
    return "\n".join(_value_lines(Values())) + "\n"
