"""Writes a first dagwright.toml. What only the user knows is there as a comment, to be filled in."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from dagwright.manifests.importing.reads import NamesRead
from dagwright.manifests.importing.resources import VARIABLES
from dagwright.manifests.variables import is_secret
from dagwright.sdk.variables import environment_name, initial_name


@dataclass
class Known:
    """What the command's options and the exports say."""

    airflow: int | None
    namespace: str | None
    image: str | None
    variables_file: str | None
    variables: Collection[str]
    secret_variables: Collection[str]
    options: Mapping[str, Mapping[str, str]]
    paused: Mapping[str, bool]


def first_settings(known: Known, read: NamesRead) -> str:
    lines = [*_top(known, read), "", *_environment(known, read), *_options(known.options), *_paused(known.paused)]
    return "\n".join(lines) + "\n"


def _top(known: Known, read: NamesRead) -> Iterator[str]:
    shown = 2 if read.has_schedule_interval else 3 if read.has_sdk else None
    if version := known.airflow or (None if read.has_sdk and read.has_schedule_interval else shown):
        yield f"airflow = {version}"
    else:
        yield "# airflow = 2  # 2 or 3. They give the same file other dates."
    yield "# since = 2027-02-01T00:00:00Z  # When Airflow stops. By default, when a Dag is first applied."
    yield _setting("namespace", known.namespace, "data", "Where the Dags and their pods go.")
    yield _setting("image", known.image, "registry.example/tasks:1", "With the packages that `validate` lists.")
    yield _setting("variables", known.variables_file, "variables.json", "The values for top-level code.")
    if absent := sorted(read.variables.keys() - {*known.variables, *known.secret_variables}):
        yield "# The files also read these variables, which have no value yet:"
        yield from (f"#   {_key(key)}  ({_printable(read.variables[key])})" for key in absent)
    yield "unset_env = []  # Names that top-level code reads, and that are to stay unset."


def _environment(known: Known, read: NamesRead) -> Iterator[str]:
    yield "[env]  # Give each name a value, or move it to unset_env."
    for name, place in sorted(read.env.items()):
        value = _reference("airflow-env", name) if is_secret(name) else '""'
        yield f"# {_key(name)} = {value}  # {_printable(place)}"
    for key in sorted(known.secret_variables):
        name = initial_name(key) if key in read.changed_variables else environment_name(key)
        yield f"{_key(name)} = {_reference(VARIABLES, key)}"


def _options(options: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    for section, keys in options.items():
        yield from ("", f"[conf.{section}]", *(f"{key} = {_text(value)}" for key, value in keys.items()))


def _paused(paused: Mapping[str, bool]) -> Iterator[str]:
    if paused:
        yield from ("", "[paused]  # Whether each Dag starts suspended. `dagwright resume` starts one.")
        yield from (f"{_key(name)} = {json.dumps(is_paused)}" for name, is_paused in sorted(paused.items()))


def _setting(name: str, value: str | None, example: str, meaning: str) -> str:
    return f"{name} = {_text(value)}" if value else f"# {name} = {_text(example)}  # {meaning}"


def _reference(secret: str, key: str) -> str:
    return f"{{secret = {_text(secret)}, key = {_text(key)}}}"


def _text(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _text(name)


def _printable(place: str) -> str:
    return _text(place)[1:-1]
