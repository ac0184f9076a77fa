"""Finds what is wrong with a Dag's templates before any run, by holding what each one uses against the Dag."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import FieldPath, Problem, suggestion
from dagwright.resources.task import Mapped, Task
from dagwright.templates.fields import Field, fields_in, fields_to_expand, fields_to_render, misfits
from dagwright.templates.inspecting import Inspection, Reference
from dagwright.templates.modes import Mode, is_template
from dagwright.templates.names import NAMES, RECORDS
from dagwright.templates.syntax import ENVIRONMENT

Inspect = Callable[[Field], Awaitable[Inspection]]

_MOST_PROBLEMS = 200
_MOST_PER_TEMPLATE = 10
_DROPPED = {
    "execution_date": "logical_date",
    "next_execution_date": "data_interval_end",
    "next_ds": "data_interval_end | ds",
    "next_ds_nodash": "data_interval_end | ds_nodash",
    "prev_execution_date": "prev_data_interval_start_success",
    "prev_execution_date_success": "prev_data_interval_start_success",
    "prev_ds": "prev_data_interval_start_success | ds, or macros.ds_add(ds, -1)",
    "prev_ds_nodash": "prev_data_interval_start_success | ds_nodash",
    "yesterday_ds": "macros.ds_add(ds, -1)",
    "yesterday_ds_nodash": "logical_date.subtract(days=1) | ds_nodash",
    "tomorrow_ds": "macros.ds_add(ds, 1)",
    "tomorrow_ds_nodash": "logical_date.add(days=1) | ds_nodash",
    "triggering_dataset_events": "triggering_asset_events",
    "conf": "dag_run.conf for what a run was given",
}
_NO_CONNECTIONS = (
    "a template cannot use conn, since the operator cannot read Secrets. "
    "List the connection in `connections`, and read $DAG_CONN_<NAME>_<KEY> in the task"
)


async def check_templates(spec: DagSpec, tasks: Mapping[str, Task], inspect: Inspect) -> list[Problem]:
    # A dict, since every task repeats the problems of the defaults.
    problems: dict[Problem, None] = {}
    groups = {group.name: group for group in spec.groups if group.is_mapped}
    for index, group in enumerate(spec.groups):
        user = _User(spec, None, None, {})
        for field in fields_to_expand(group):
            for message in user.complaints(await inspect(field)):
                problems[Problem(("spec", "groups", index, *field.path), message)] = None
    for index, written in enumerate(spec.tasks):
        task = tasks[written.name]
        mapped = task if task.is_mapped else groups.get(task.group or "")
        sources = {field.path: (await inspect(field)).printed for field in fields_to_expand(mapped)} if mapped else {}
        inside, outside = _User(spec, task, mapped, sources), _User(spec, task, None, {})
        found = [*misfits(task, is_rendered=False), *_constant_condition(task)]
        for user, fields in (
            (outside, fields_to_expand(task)),
            (inside, fields_in(task.when, ("when",), Mode.ITEMS)),
            (inside, fields_to_render(task)),
        ):
            for field in fields:
                found += [Problem(field.path, message) for message in user.complaints(await inspect(field))]
        for problem in found:
            is_own = _is_own(written, problem.path)
            problems[problem.under("spec", "tasks", index) if is_own else problem.under("spec", "defaults")] = None
        if len(problems) >= _MOST_PROBLEMS:
            break
    return list(problems)


def _is_own(task: Task, path: FieldPath) -> bool:
    if path[0] == "env":
        return path[1] in task.env
    return path[0] not in ("image", "resources", "when") or path[0] in task.model_fields_set


def _constant_condition(task: Task) -> Iterator[Problem]:
    if isinstance(task.when, str) and not is_template(task.when) and re.search(r"\w[ .=<>(!]+\S", task.when):
        yield Problem(("when",), 'this is plain text, which is always true. Write the condition as "{{ ... }}"')


@dataclass(frozen=True)
class _User:
    """The place that a template is used in."""

    spec: DagSpec
    task: Task | None
    mapped: Mapped | None
    sources: dict[FieldPath, list[Reference]]
    """What the items are made from."""

    def complaints(self, inspection: Inspection) -> Iterator[str]:
        if inspection.error:
            yield inspection.error
        for name in inspection.unknown_filters[:_MOST_PER_TEMPLATE]:
            yield f'no filter "{name}".{suggestion(name, ENVIRONMENT.filters)}'
        for name in inspection.unknown_tests[:_MOST_PER_TEMPLATE]:
            yield f'no test "{name}".{suggestion(name, ENVIRONMENT.tests)}'
        yield from islice(filter(None, map(self._unknown, inspection.required)), _MOST_PER_TEMPLATE)
        yield from islice(filter(None, map(self._free_choice, inspection.programs)), _MOST_PER_TEMPLATE)

    def _unknown(self, reference: Reference) -> str | None:
        name, *keys = reference
        if name == "conn":
            return _NO_CONNECTIONS
        if name in _DROPPED:
            return f'"{name}" is gone, as it is in Airflow 3. Use {_DROPPED[name]}'
        if name not in NAMES:
            hint = f' Did you mean "params.{name}"?' if name in self.spec.params else suggestion(name, NAMES)
            return f'no name "{name}" in templates.{hint}'
        if name == "item" and not self.mapped:
            return "there is no item here: only a task with expand or expandItems, or in a mapped group, has one"
        if not keys:
            return None
        key = keys[0]
        if name == "params" and not self.spec.extra_params and key not in self.spec.params:
            if key not in (self.task or self.spec.defaults).params:
                hint = suggestion(key, self.spec.params) or " Declare it under params, or add `| default(...)`."
                return f'no param "{key}".{hint}'
        elif (known := self._members(name)) is not None and key not in known:
            return f'{name} has no "{key}".{suggestion(key, known) or " It has " + ", ".join(known) + "."}'
        return None

    def _members(self, name: str) -> Collection[str] | None:
        if name == "macros":
            from dagwright.templates.macros import MACROS

            return sorted({*vars(MACROS), "dateutil"})
        return self.mapped.expand if name == "item" and self.mapped else RECORDS.get(name)

    def _free_choice(self, reference: Reference) -> str | None:
        """Whoever may trigger a run gives its params, and that must not be the right to run any code."""
        match reference:
            case ["item", *keys]:
                sources = [
                    source
                    for path, references in self.sources.items()
                    if path[0] == "expandItems" or not keys or path[1] == keys[0]
                    for source in references
                    if source[0] != "item"
                ]
                inner = keys if self.mapped and self.mapped.expand is None else keys[1:]
                return next(filter(None, (self._free_choice([*source, *inner]) for source in sources)), None)
            case ["params", name, *keys] | ["dag_run", "conf", name, *keys]:
                param = self.spec.params.get(name)
                if param and _is_restricted(param.json_schema, keys):
                    return None
                return (
                    f'the param "{name}" chooses what runs here, and whoever starts a run can set it to anything. '
                    "Give its schema an enum or a pattern, or add `| safe`"
                )
            case ["params"] | ["dag_run", "conf"]:
                return "any param can choose what runs here. Name one whose schema has an enum or a pattern"
        return None


def _is_restricted(schema: Any, keys: list[str]) -> bool:
    if not isinstance(schema, dict):
        return False
    if schema.keys() & {"enum", "const", "pattern"}:
        return True
    if isinstance(choices := schema.get("oneOf") or schema.get("anyOf"), list):
        return all(_is_restricted(choice, keys) for choice in choices)
    if keys and isinstance(properties := schema.get("properties"), dict):
        return _is_restricted(properties.get(keys[0]), keys[1:])
    return _is_restricted(schema.get("items"), keys)
