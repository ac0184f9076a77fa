"""Checks and renders templates, without letting one Dag hold up the others.

What `cost` proves to be cheap runs right here, which takes microseconds. Everything else runs in a worker process,
under limits on time and memory. Both use the same code, and give the same results.
"""

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import fields as dataclass_fields
from typing import Any, Self

from dagwright.core.context import Facts, as_text
from dagwright.core.failures import TaskError
from dagwright.core.lookups import Lookups
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import Problem
from dagwright.resources.settings import Limits
from dagwright.resources.task import Task
from dagwright.runtime.values import TAG
from dagwright.templates.answers import Answers, Unanswered
from dagwright.templates.checking import check_templates
from dagwright.templates.cost import is_quick_to_parse
from dagwright.templates.fields import Field, fields_in, fields_to_render, invalid_settings, with_values
from dagwright.templates.inspecting import Inspection, inspect
from dagwright.templates.modes import Mode
from dagwright.templates.names import RenderContext
from dagwright.templates.rendering import render_all
from dagwright.templates.workers import Workers

# For one task in this process: the nodes of its templates, and those times the bytes of its inputs.
_MOST_NODES = 300
_MOST_WORK = 1_000_000
# How long a check keeps the event loop to itself.
_SLICE_SECONDS = 0.002


class Renderer:
    """`owner` is "namespace/dag". Each owner gets its turn at the workers."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._workers = Workers()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._workers.close()

    async def check(self, spec: DagSpec, tasks: Mapping[str, Task], owner: str) -> list[Problem]:
        """`tasks` are the spec's, with its defaults merged in."""
        inspections: dict[tuple[str, Mode], Inspection] = {}
        yielded = time.monotonic()

        async def inspect_once(field: Field) -> Inspection:
            nonlocal yielded
            if time.monotonic() - yielded > _SLICE_SECONDS:
                await asyncio.sleep(0)
                yielded = time.monotonic()
            key = field.source, field.mode
            if key not in inspections:
                inspections[key] = await self._inspect(field, owner)
            return inspections[key]

        return await check_templates(spec, tasks, inspect_once)

    async def render(self, task: Task, spec: DagSpec, facts: Facts, lookups: Lookups, owner: str) -> Task:
        """The task with its templates filled in, and `env` as text or references. Raises TaskError."""
        variables: dict[str, str] = {}
        if fields := list(fields_to_render(task)):
            results, variables = await self._run(fields, facts, lookups, owner)
            task = with_values(task, [(field.path, result) for field, result in zip(fields, results, strict=True)])
            if problem := next(invalid_settings(task, is_rendered=True), None):
                raise TaskError("TemplateError", str(problem))
        variables |= {name: as_text(value) for name, value in task.env.items() if isinstance(value, int | float)}
        return task.model_copy(update={"env": task.env | variables}) if variables else task

    async def evaluate(self, value: Any, facts: Facts, lookups: Lookups, owner: str) -> Any:
        """JSON data with its templates filled in. A single expression keeps its type. Raises TaskError."""
        if not (fields := list(fields_in(value, (), Mode.ITEMS))):
            return value
        results, _ = await self._run(fields, facts, lookups, owner)
        return with_values(value, [(field.path, result) for field, result in zip(fields, results, strict=True)])

    async def _inspect(self, field: Field, owner: str) -> Inspection:
        if is_quick_to_parse(field.source):
            return inspect(field.source, field.mode)
        request = {"inspect": [field.source, field.mode], "value_bytes": self._limits.value_bytes}
        try:
            return Inspection(**await self._workers.call(request, owner))
        except TaskError as error:
            return Inspection(error.message)

    async def _run(
        self, fields: list[Field], facts: Facts, lookups: Lookups, owner: str
    ) -> tuple[list[Any], dict[str, str]]:
        sources = [(_where(field), field.source, field.mode) for field in fields]
        answers = Answers(lookups)
        if weight := _weight(fields):
            given = json.dumps([facts.params, facts.conf, facts.item, facts.failed_tasks, facts.asset_events])
            # A template cannot wait. It stops at each new question, and starts over once that is answered.
            while _is_small([given, *answers.texts.values()], weight):
                try:
                    return render_all(sources, RenderContext(facts, answers.known), self._limits.env_bytes)
                except Unanswered as question:
                    await answers.fetch(*question.args)
        request = {
            "render": sources,
            "facts": {field.name: getattr(facts, field.name) for field in dataclass_fields(facts)},
            "env_bytes": self._limits.env_bytes,
            "value_bytes": self._limits.value_bytes,
        }
        results, variables = await self._workers.call(request, owner, answers.fetch)
        return results, variables


def _weight(fields: list[Field]) -> int | None:
    total = 0
    for field in fields:
        weight = inspect(field.source, field.mode).weight if is_quick_to_parse(field.source) else None
        if weight is None or (total := total + weight + len(field.source) // 100) > _MOST_NODES:
            return None
    return total


def _is_small(inputs: list[str], weight: int) -> bool:
    # A tagged value can be short and still costly, as the decimal 1e999999999 is.
    return weight * sum(map(len, inputs)) <= _MOST_WORK and not any(TAG in text for text in inputs)


def _where(field: Field) -> str:
    return str(Problem(field.path, "")).removesuffix(": ") or field.source.strip()[:80]
