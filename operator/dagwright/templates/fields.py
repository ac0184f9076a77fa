"""Which fields of a task are templates, and what each one's result is used as."""

import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from dagwright.resources.problems import FieldPath, Problem
from dagwright.resources.task import Mapped, Task
from dagwright.resources.values import parse_duration, parse_time
from dagwright.sdk.fields import SHELL_FIELDS, SQL_FIELDS, field_of
from dagwright.sdk.template_text import is_template
from dagwright.shell.programs import HOLE, roles_of
from dagwright.templates import pod_fields
from dagwright.templates.modes import Mode

T = TypeVar("T")

_EXPRESSION = re.compile(r"\{\{.*?(\}\}|\Z)", re.DOTALL)
_CONNECTION = ("sql", "connection")
_attribute = cache(to_snake)
_CODE_FIELDS = dict.fromkeys(SHELL_FIELDS, Mode.BASH) | dict.fromkeys(SQL_FIELDS, Mode.SQL)


@dataclass(frozen=True, slots=True)
class Field:
    path: FieldPath
    """The field's path within the task, as in a manifest."""
    source: str
    mode: Mode


def fields_in(value: Any, path: FieldPath, mode: Mode) -> Iterator[Field]:
    """The templates in JSON data. Keys are never templates."""
    if isinstance(value, str):
        if is_template(value):
            yield Field(path, value, mode)
    elif isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields_in(child, (*path, step), mode)


def fields_to_expand(mapped: Mapped) -> Iterator[Field]:
    yield from fields_in(mapped.expand, ("expand",), Mode.ITEMS)
    yield from fields_in(mapped.expand_items, ("expandItems",), Mode.ITEMS)


def fields_to_render(task: Task) -> Iterator[Field]:
    """The task's templates that are rendered when a try starts."""
    if task.kind.needs_pod:
        yield from _command_line(task)
        yield from fields_in(task.script, ("script",), Mode.SCRIPT)
        yield from fields_in(task.image, ("image",), Mode.PROGRAM)
        # References such as `secretKeyRef` are never rendered, so that no value can choose which Secret a task gets.
        texts = {name: value for name, value in task.env.items() if isinstance(value, str)}
        yield from fields_in(texts, ("env",), Mode.ARGUMENT)
        yield from fields_in(task.resources and dict(task.resources), ("resources",), Mode.TEXT)
        yield from fields_of_pod(task)
    if task.python:
        for name, value in task.python.kwargs.items():
            mode = _CODE_FIELDS.get(field_of(name)) if task.python.declared_task else None
            yield from fields_in(value, ("python", "kwargs", name), mode or Mode.TYPED)
    if task.sql:
        yield from fields_in(task.sql.connection, _CONNECTION, Mode.PROGRAM)
        yield from fields_in(task.sql.statements, ("sql", "statements"), Mode.SQL)
        yield from fields_in(task.sql.parameters, ("sql", "parameters"), Mode.TYPED)
    if not task.kind.needs_pod and isinstance(settings := getattr(task, task.kind), BaseModel):
        for field in fields_in(settings.model_dump(), (task.kind.value,), Mode.TEXT):
            # As data, a timedelta is written as a duration.
            is_data = field.path in _TIMES or field.path[1] == "params"
            yield Field(field.path, field.source, Mode.DATA) if is_data else field


def fields_of_pod(task: Task) -> Iterator[Field]:
    """One that is not allowed stays text, as in a run of a version that was accepted before it was refused."""
    for path, source, is_key in pod_fields.texts_in(task.pod_template):
        if not (is_key or pod_fields.refusal(task.pod_template, path, source)):
            yield Field(("podTemplate", *path), source, Mode.PROGRAM if path[1] == "labels" else Mode.TEXT)


def invalid_pod_values(task: Task, fields: Iterable[Field]) -> Iterator[Problem]:
    """Checks what these fields of a rendered task have become."""
    for field in fields:
        # A schema's `pattern` lets a list through, and the name of a Secret would be made of its text.
        if field.path == _CONNECTION and task.sql and not re.fullmatch(r"[\w.-]+", task.sql.connection):
            yield Problem(field.path, f"{task.sql.connection[:100]!r} may have only letters, digits, _, . and -")
        if field.path[0] != "podTemplate":
            continue
        value: Any = task.pod_template
        for step in field.path[1:]:
            value = value[step]
        if complaint := pod_fields.complaint(field.path[1:], field.source, value):
            yield Problem(field.path, f"{value[:100]!r} {complaint}")


def _command_line(task: Task) -> Iterator[Field]:
    words = [(("command", at), word) for at, word in enumerate(task.command or ())]
    words += [(("args", at), word) for at, word in enumerate(task.args or ())]
    if not any(is_template(word) for _, word in words):
        return
    line = [_EXPRESSION.sub(HOLE, word) for _, word in words]
    # Without a command, the arguments go to an unknown entrypoint, unless they start with a program themselves.
    offset = int(task.command is None and (line[0].startswith("-") or HOLE in line[0]))
    roles = roles_of([HOLE] * offset + line)
    for at, (path, word) in enumerate(words, start=offset):
        if not is_template(word):
            continue
        if at in roles.code:
            yield Field(path, word, Mode.SHELL if at == roles.shell else Mode.CODE)
        else:
            yield Field(path, word, Mode.PROGRAM if at in roles.programs else Mode.ARGUMENT)


def _parse_offset(text: str) -> object:
    return parse_duration(text.removeprefix("-"))


_TIMES: dict[FieldPath, Callable[[str], object]] = {
    ("wait", "duration"): parse_duration,
    ("wait", "until"): parse_time,
    ("wait", "dag", "offset"): _parse_offset,
    ("trigger", "logicalDate"): parse_time,
}


def invalid_settings(task: Task, is_rendered: bool) -> Iterator[Problem]:
    """Checks the times and params of a `wait` or `trigger`. Templates pass until they have been rendered."""
    for path, parse in _TIMES.items() if task.wait or task.trigger else ():
        value: Any = task
        for step in path:
            value = value and getattr(value, _attribute(step))
        if value is None:
            if is_rendered and task.wait and not any(dict(task.wait).values()):
                yield Problem(("wait",), "the template gives None, and no duration or time")
                return
        elif is_rendered or not is_template(value):
            try:
                parse(str(value))
            except ValueError as error:
                yield Problem(path, str(error)[-300:])
    params = task.trigger.params if task.trigger else None
    is_pending = not is_rendered and isinstance(params, str) and is_template(params)
    if not is_pending and not isinstance(params, dict | None):
        yield Problem(("trigger", "params"), "must be a mapping, or a single {{ expression }} that gives one")


def with_values(holder: T, values: list[tuple[FieldPath, Any]]) -> T:
    """A copy of a model or of JSON data, with new values at these paths. What is unchanged is shared."""
    if not values[0][0]:
        return cast(T, values[0][1])
    below: dict[Any, list[tuple[FieldPath, Any]]] = {}
    for path, value in values:
        below.setdefault(path[0], []).append((path[1:], value))
    if isinstance(holder, BaseModel):
        names = {_attribute(step): inner for step, inner in below.items()}
        return holder.model_copy(update={name: with_values(getattr(holder, name), names[name]) for name in names})
    changed: Any = copy(holder)
    for step, inner in below.items():
        changed[step] = with_values(changed[step], inner)
    return cast(T, changed)
