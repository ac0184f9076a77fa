"""Options that several commands share."""

import json
from collections.abc import Sequence
from typing import Any

import click

from dagwright.cli.errors import BadInputError
from dagwright.resources.dag import DagSpec, Param
from dagwright.resources.dagrun import Seen
from dagwright.resources.values import parse_duration

params_option = click.option(
    "-p",
    "--param",
    "params",
    multiple=True,
    metavar="KEY=VALUE",
    help="A param. The value is JSON, or else text; a param that is declared as text always gets text.",
)
output_option = click.option(
    "-o", "--output", type=click.Choice(["table", "json"]), default="table", help="For people, or for programs."
)
map_index_option = click.option(
    "-i", "--map-index", type=click.IntRange(0), metavar="N", help="This instance of a mapped task."
)


def parse_seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(text).total_seconds()
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


timeout_option = click.option(
    "--timeout",
    metavar="DURATION",
    callback=parse_seconds,
    help="Stop waiting after this long, such as 30m, and exit 1.",
)


def _parse_seen(_context: click.Context, _option: click.Parameter, text: str | None) -> Seen | None:
    try:
        return None if text is None else Seen.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


seen_option = click.option(
    "--seen",
    metavar="UID:REVISION",
    callback=_parse_seen,
    help="Refuse if the run or its tries have changed since `get` showed this. By default, since the command began.",
)


def parse_params(values: Sequence[str], spec: DagSpec | None) -> dict[str, Any]:
    params = {}
    for given in values:
        name, equals, text = given.partition("=")
        if not (name and equals):
            raise BadInputError(f"-p {given}: write a param as KEY=VALUE")
        if name in params:
            raise BadInputError(f"-p {name} is given twice")
        if given != given.encode(errors="replace").decode():
            raise BadInputError(f"-p {name!a}: this is not UTF-8 text")
        params[name] = _value(text, spec.params.get(name) if spec else None)
    return params


def _value(text: str, param: Param | None) -> Any:
    """Reads the text of `-p KEY=VALUE` as JSON or as a string, whichever suits the param."""
    types = _types(param) if param else []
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


def _types(param: Param) -> list[str]:
    """The JSON types that a param takes: those of its schema, or else that of its default."""
    declared = param.json_schema.get("type")
    if declared:
        # A broken Dag can be triggered too, so its schema may be anything.
        return [*map(str, declared if isinstance(declared, list) else [declared])]
    return [] if param.default is None or "enum" in param.json_schema else sorted(_json_type(param.default))


def _json_type(value: Any) -> set[str]:
    names = {str: {"string"}, bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, list: {"array"}}
    return names.get(type(value), {"object"})
