"""Finds errors in a Dag's templates before any run, by checking the names that each one uses against the Dag."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from pydantic.alias_generators import to_snake

from dagwright.airflow.compiling.old_names import REPLACEMENTS
from dagwright.resources.dag import DagSpec
from dagwright.resources.kind_settings import Privilege
from dagwright.resources.modes import Mode
from dagwright.resources.problems import Problem
from dagwright.resources.task import Mapped, Task, TaskSettings
from dagwright.sdk.template_text import is_template
from dagwright.templates import literals
from dagwright.templates.command_lines import problems_of_pasting
from dagwright.templates.errors import MOST_PER_TEMPLATE, errors_of_syntax, hint_among
from dagwright.templates.fields import (
    PROGRAM,
    Field,
    fields_in,
    fields_to_expand,
    fields_to_render,
    invalid_settings,
    late_fields,
)
from dagwright.templates.inspecting import Inspection, Reference
from dagwright.templates.names import MEMBERS, NAMES, names_of_macros
from dagwright.templates.pod_fields import KEEP_BRACES
from dagwright.templates.triggers import problems_of_triggers

Inspect = Callable[[Field], Inspection]

_MOST_PROBLEMS = 1000
_RUN_NAMES = (
    *(["run_id"], ["dag_run", "run_id"], ["ti", "run_id"], ["task_instance", "run_id"]),
    *(["run", "url"], ["dag_run", "url"], ["ti", "log_url"], ["task_instance", "log_url"]),
)
_NO_CONNECTIONS = (
    "a template cannot use conn, since the operator cannot read Secrets. "
    "List the connection in `connections`, and read $DAG_CONN_<NAME>_<KEY> in the task"
)


def check_templates(spec: DagSpec, tasks: Mapping[str, Task], inspect: Inspect) -> list[Problem]:
    # A dict, since every task repeats the problems of the defaults.
    problems: dict[Problem, None] = {}
    for problem in _problems(spec, tasks, inspect):
        problems[problem] = None
        if len(problems) == _MOST_PROBLEMS:
            break
    return list(problems)


def _problems(spec: DagSpec, tasks: Mapping[str, Task], inspect: Inspect) -> Iterator[Problem]:
    yield from literals.problems_of_dag(spec)
    yield from problems_of_triggers(spec, inspect)
    for field in fields_in(spec.results, ("spec", "results"), Mode.DATA):
        yield from (
            Problem(field.path, each) for each in _Site(spec, spec.defaults, None).errors(inspect(field), field)
        )
    groups = {}
    for index, group in enumerate(spec.groups):
        groups[group.name] = _items(group, inspect)
        for field in fields_to_expand(group):
            for message in _Site(spec, spec.defaults, None).errors(inspect(field), field):
                yield Problem(("spec", "groups", index, *field.path), message)
    for index, written in enumerate(spec.tasks):
        task = tasks[written.name]
        items = _items(task, inspect) or groups.get(task.group or "")
        unrendered = chain(literals.problems_of_task(task), problems_of_pasting(task))
        misuses = (problem.under(task.kind.value) for problem in task.settings.misuses(task))
        for problem in chain(
            invalid_settings(task, is_rendered=False), misuses, _constant_conditions(task), unrendered
        ):
            yield _with_full_path(problem, written, index)
        before_start = fields_in(task.pool, ("pool",), Mode.TEXT)
        arguments = list(fields_in(task.arguments, ("with",), Mode.DATA))
        given: dict[str | int, list[Reference]] = {name: [] for name in task.arguments}
        for field in arguments:
            given[field.path[1]] += inspect(field).printed
        for site, fields in (
            (_Site(spec, task, None), fields_to_expand(task)),
            (_Site(spec, task, items), chain(fields_in(task.when, ("when",), Mode.ITEMS), arguments)),
            (_Site(spec, task, items, given), chain(before_start, fields_to_render(task), late_fields(task))),
        ):
            for field in fields:
                is_of_pod = field.path[0] == "podTemplate"
                advice = f". {KEEP_BRACES}" if is_of_pod and inspect(field).error else ""
                for message in site.errors(inspect(field), field):
                    yield _with_full_path(Problem(field.path, message + advice), written, index)


@dataclass(frozen=True)
class _Items:
    """What is known, before a run, about the items of a mapped task or group."""

    names: Collection[str] | None
    """The keys of an item, or None if only a run can tell."""
    sources: dict[str | int | None, list[Reference]]
    """The values that each key is made from. The key None stands for all keys."""


def _items(mapped: Mapped, inspect: Inspect) -> _Items | None:
    if not mapped.is_mapped:
        return None
    sources: dict[str | int | None, list[Reference]] = {}
    for field in fields_to_expand(mapped):
        name = next(iter(field.path[1 if mapped.expand else 2 :]), None)
        sources.setdefault(name, []).extend(inspect(field).printed)
    return _Items(mapped.expand, sources)


def _with_full_path(problem: Problem, written: Task, index: int) -> Problem:
    """The problem with its full path: under the task, or under `defaults` if the field comes from there."""
    field = to_snake(str(problem.path[0]))
    if field == "env":
        is_own = problem.path[1] in written.env
    else:
        is_own = field not in TaskSettings.model_fields or field in written.model_fields_set
    return problem.under("spec", "tasks", index) if is_own else problem.under("spec", "defaults")


def _constant_conditions(task: Task) -> Iterator[Problem]:
    if isinstance(task.when, str) and not is_template(task.when) and re.search(r"\w[ .=<>(!]+\S", task.when):
        yield Problem(("when",), literals.PLAIN_CONDITION)
    for path, value, template in task.settings.templated():
        if template.mode is Mode.CONDITION and not is_template(value):
            yield Problem((task.kind.value, *path), literals.PLAIN_CONDITION)


@dataclass(frozen=True)
class _Site:
    """Where a template is used."""

    spec: DagSpec
    settings: TaskSettings
    items: _Items | None
    arguments: Mapping[str | int, list[Reference]] | None = None
    """The params of the task's TaskTemplate, each with the values that it is made from."""

    def errors(self, inspection: Inspection, field: Field) -> Iterator[str]:
        yield from errors_of_syntax(inspection)
        unknown = (self._unknown(reference, field) for reference in inspection.required)
        yield from islice(filter(None, unknown), MOST_PER_TEMPLATE)
        choosing = inspection.printed if field.privilege and field.mode is not Mode.URL else inspection.programs
        refusals = (self._refusal_of_choice(reference, field.privilege or PROGRAM) for reference in choosing)
        yield from islice(filter(None, refusals), MOST_PER_TEMPLATE)

    def _unknown(self, reference: Reference, field: Field) -> str | None:
        name, *keys = reference
        if name == "conn":
            return _NO_CONNECTIONS
        if name in REPLACEMENTS:
            return f'"{name}" is gone, as it is in Airflow 3. Use {REPLACEMENTS[name]}'
        if name not in NAMES and name not in field.names:
            hint = (
                f' Did you mean "params.{name}"?'
                if name in self.spec.params
                else hint_among(name, (*field.names, *NAMES))
            )
            return f'no name "{name}" in templates.{hint}'
        if name == "item" and not self.items:
            return "there is no item here: only a task with expand or expandItems, or in a mapped group, has one"
        if not keys:
            return None
        key = keys[0]
        if name == "params" and self.arguments and key in self.arguments:
            return None
        if name == "params" and not self.spec.extra_params and key not in self.spec.params:
            if key not in self.settings.params and key not in self.spec.defaults.params:
                hint = hint_among(key, self.spec.params) or " Declare it under params, or add `| default(...)`."
                return f'no param "{key}".{hint}'
        elif (known := self._members(name)) is not None and key not in known:
            return f'{name} has no "{key}".{hint_among(key, known) or " It has " + ", ".join(islice(known, 20)) + "."}'
        return None

    def _members(self, name: str) -> Collection[str] | None:
        if isinstance(task := self.settings, Task) and name in task.settings.members_of_names:
            return task.settings.members_of_names[name]
        if name == "macros":
            return names_of_macros()
        return self.items.names if name == "item" and self.items else MEMBERS.get(name)

    def _refusal_of_choice(self, reference: Reference, privilege: Privilege) -> str | None:
        """An error if this value may not pick a program, an image, a connection or a label.

        Whoever may trigger a run gives its params and its name, and that must not amount to the right to run any code.
        An XCom comes from the Dag's own code, which may choose all but the labels that cluster policies go by.
        """
        match reference:
            case ["item", *keys] if self.items:
                by_key = self.items.sources
                sources = (each for key in ([keys[0], None] if keys else by_key) for each in by_key.get(key, ()))
                outside = replace(self, items=None)
                return next(filter(None, (outside._refusal_of_choice(each, privilege) for each in sources)), None)
            case ["params", name, *keys] if self.arguments and name in self.arguments:
                declared = self.settings.template_params if isinstance(self.settings, Task) else None
                if declared and _is_restricted(declared[name].json_schema, keys):
                    return None
                refusals = (
                    replace(self, arguments=None)._refusal_of_choice(each, privilege) for each in self.arguments[name]
                )
                return next(filter(None, refusals), None)
            case ["params", name, *keys] | ["dag_run", "conf", name, *keys]:
                param = self.spec.params.get(name)
                if param and _is_restricted(param.json_schema, keys):
                    return None
                return (
                    f'the param "{name}" chooses {privilege.what}, and whoever starts a run can set it to anything. '
                    "Give its schema an enum or a pattern (a list needs type: array too), or add `| safe`"
                )
            case ["params"] | ["dag_run", "conf"] | ["dag_run"]:
                return f"any param can choose {privilege.what}. Name one whose schema has an enum or a pattern"
            case ["ti" | "task_instance"] | ["ti" | "task_instance", "xcom_pull", *_] if not privilege.by_xcom:
                return _unvouched("an XCom", privilege)
            case ["triggering_asset_events" | "inlet_events", *_]:
                return _unvouched("an asset update", privilege)
            case ["run"] | ["run", "reason" | "message" | "failures", *_] | ["dag_run", "get_task_instance", *_]:
                return _unvouched("a failure's message", privilege)
        return (
            _unvouched("the run's name", privilege) if reference in _RUN_NAMES and not privilege.by_run_name else None
        )


def _unvouched(value: str, privilege: Privilege) -> str:
    return (
        f"{value} chooses {privilege.what}, and it may come from whoever starts a run. "
        "Let it pick from a mapping of literals, or add `| safe` if you trust it"
    )


def _is_restricted(schema: Any, keys: list[str]) -> bool:
    """Whether the JSON Schema limits the value at `keys` by an `enum`, a `const` or a `pattern`."""
    if not isinstance(schema, dict):
        return False
    if schema.keys() & {"enum", "const", "pattern"}:
        return True
    if isinstance(choices := schema.get("oneOf") or schema.get("anyOf"), list):
        return all(_is_restricted(choice, keys) for choice in choices)
    if keys and isinstance(properties := schema.get("properties"), dict):
        return _is_restricted(properties.get(keys[0]), keys[1:])
    # `items` says nothing of an object, whose keys a loop would go through.
    return schema.get("type") in ("array", ["array", "null"], ["null", "array"]) and _is_restricted(
        schema.get("items"), keys
    )
