"""Warnings about what will work differently from how it was probably meant. The Dag still runs."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dagwright.core.resource.verdicts import field_at, kind_of
from dagwright.core.resource.workloads import WORKLOADS, time_to_live_of
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import FieldPath, Problem
from dagwright.resources.task import TaskSettings
from dagwright.sdk.template_text import is_template

_MOST_SHOWN = 10
_CONTEXT = re.compile(r"\{\{-?\s*(ds|ts|ds_nodash|run_id|logical_date|data_interval_\w+|params|macros|var|ti)\b")


def doubts_about(spec: DagSpec) -> str:
    """A message for the Dag's status, which is empty if there is nothing to say."""
    found = iter([*unquoted_values(spec), *likely_mistakes(spec)])
    shown, rest = "; ".join(map(str, islice(found, _MOST_SHOWN))), sum(1 for _ in found)
    return f"{shown}; and {rest:,} more" if rest else shown


def unquoted_values(spec: DagSpec) -> Iterator[Problem]:
    """kubectl sends `1.10` as 1.1 and `0755` as 493, so no number or boolean is sure to read as it was typed.

    The API server itself refuses one in every other field that holds text, or `pod_shape` does.
    """
    for path, settings in _settings(spec):
        for name, value in settings.env.items():
            if name in ("true", "false"):
                yield Problem((*path, "env", name), "this name may have been typed as Y, NO or ON. Put it in quotes")
            if isinstance(value, int | float):
                message = f"arrives as {json.dumps(value)}, however it was typed. Put it in quotes"
                yield Problem((*path, "env", name), message)


def likely_mistakes(spec: DagSpec) -> list[Problem]:
    """The warnings that hold for a file too, where it is still known how each value was typed."""
    return [*_templates_in_params(spec), *_workloads_that_run_once(spec)]


def _workloads_that_run_once(spec: DagSpec) -> Iterator[Problem]:
    for index, task in enumerate(spec.tasks):
        if task.resource and task.resource.action == "apply" and kind_of(task.resource.manifest) in WORKLOADS:
            kind, name = task.resource.manifest["kind"], field_at(task.resource.manifest, "metadata.name")
            stays = time_to_live_of(task.resource.manifest) is None
            if stays and kind != "Pod" and not is_template(name):  # A Pod may be a service.
                message = f"later runs find this {kind} finished, and run nothing. Leave out `action` and its name"
                yield Problem(("spec", "tasks", index, "resource", "action"), message)


def _templates_in_params(spec: DagSpec) -> Iterator[Problem]:
    """A param is data, and may hold any text. One that names the context was probably meant to be rendered."""
    values: list[tuple[FieldPath, Any]] = [
        (("spec", "params", n, "default"), p.default) for n, p in spec.params.items()
    ]
    values += [((*path, "params", n), value) for path, each in _settings(spec) for n, value in each.params.items()]
    for path, value in values:
        if _CONTEXT.search(json.dumps(value)):
            yield Problem(path, "a param is never rendered, so its {{ }} arrives as text")


def _settings(spec: DagSpec) -> Iterator[tuple[FieldPath, TaskSettings]]:
    yield ("spec", "defaults"), spec.defaults
    for index, task in enumerate(spec.tasks):
        yield ("spec", "tasks", index), task
