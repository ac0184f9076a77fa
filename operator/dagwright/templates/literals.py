"""Finds the templates that would never be rendered, so that none silently stays as it was written."""

from collections.abc import Iterator

from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import Problem
from dagwright.resources.task import Mapped, Task
from dagwright.templates.pod_fields import names_given_in, refusal, texts_in

_NOT_HERE = "cannot be a template"
_KEY = "a key cannot be a template"


def problems_of_dag(spec: DagSpec) -> Iterator[Problem]:
    assets = spec.schedule and spec.schedule.assets and spec.schedule.assets.model_dump()
    yield from (Problem(path, _NOT_HERE) for path, _, _ in texts_in(assets, ("spec", "schedule", "assets")))
    yield from (Problem(path, _KEY) for path, _, _ in texts_in(dict.fromkeys(spec.params), ("spec", "params")))
    for index, group in enumerate(spec.groups):
        lists = {"expand": group.expand, "expandItems": group.expand_items}
        yield from (Problem(path, _KEY) for path, _, is_key in texts_in(lists, ("spec", "groups", index)) if is_key)


def problems_of_task(task: Task, mapped: Mapped | None) -> Iterator[Problem]:
    """`mapped` is the task or group that gives it its items."""
    fixed = {
        "serviceAccountName": task.service_account_name,
        "connections": task.connections,
        "envFrom": task.env_from,
        "env": {name: value for name, value in task.env.items() if isinstance(value, dict)},
        "outlets": task.outlets,
        "python": task.python and {"function": task.python.function},
    }
    yield from (Problem(path, _NOT_HERE) for path, _, _ in texts_in(fixed))
    data = {
        "expand": task.expand,
        "expandItems": task.expand_items,
        "resources": task.resources and dict(task.resources),
        "python": task.python and {"kwargs": task.python.kwargs},
        "sql": task.sql and {"parameters": task.sql.parameters},
        "trigger": task.trigger and {"params": task.trigger.params},
    }
    yield from (Problem(path, _KEY) for path, _, is_key in texts_in(data) if is_key)
    of_items = _refusal_of_items(mapped) if "metadata" in task.pod_template else None
    for path, source, is_key in texts_in(task.pod_template):
        message = _KEY if is_key else refusal(task.pod_template, path, source)
        if not message and path[:2] == ("metadata", "labels") and "item" in names_given_in(source):
            message = of_items
        if message:
            yield Problem(("podTemplate", *path), message)


def _refusal_of_items(mapped: Mapped | None) -> str | None:
    sources = texts_in([mapped.expand, mapped.expand_items]) if mapped else ()
    if any(names_given_in(source) - {"params", "conf"} for _, source, _ in sources):
        return "cannot use items that a task or variable gives, since policies select pods by labels. Use an annotation"
    return None
