"""A task's facts and lookups, for rendering its templates with no engine."""

import math
from dataclasses import dataclass, field
from typing import Any

from dagwright.core.context import Facts
from dagwright.core.failure_details import TaskDetails
from dagwright.core.failures import TaskError
from dagwright.core.json_text import JsonText
from dagwright.core.lookups import EventPage, Pull
from dagwright.core.plan import Plan
from dagwright.core.planning import plan_dag
from dagwright.resources.dag import DagSpec
from dagwright.resources.task import Task
from dagwright.templates.renderer import Renderer

DAY = "2024-02-29T00:00:00+00:00"
NEXT_DAY = "2024-03-01T00:00:00+00:00"


@dataclass
class Known:
    xcoms: dict[str | None, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    pulls: list[Pull] = field(default_factory=list)

    async def pull(self, pull: Pull, room: float = math.inf) -> JsonText:
        self.pulls.append(pull)
        if pull.key == "password":
            raise TaskError("SensitiveXCom", "the value is sensitive")
        if isinstance(pull.task_ids, list):
            return JsonText.of([self.xcoms.get(task, pull.default) for task in pull.task_ids])
        return JsonText.of(self.xcoms.get(pull.task_ids, pull.default))

    async def asset_events(self, asset: str, newest_first: bool, past: int | None) -> EventPage:
        return EventPage(events=[], next=None)

    async def variable(self, name: str) -> str | None:
        return self.variables.get(name)

    async def task_details(self, task: str, map_index: int | None = None) -> TaskDetails | None:
        if task not in self.states:
            return None
        return TaskDetails(name=task, mapIndex=map_index, state=self.states[task], reason="", message="")


def facts(**given: Any) -> Facts:
    usual: dict[str, Any] = {"namespace": "default", "dag_id": "sales", "run_id": "sales-1", "task_id": "load"}
    times: dict[str, Any] = {
        "logical_date": DAY,
        "interval_start": DAY,
        "interval_end": NEXT_DAY,
        "run_after": NEXT_DAY,
    }
    return Facts(**usual | times | given)


def plan_of(task: dict[str, Any], **spec: Any) -> Plan:
    return plan_dag(DagSpec.model_validate({"tasks": [{"name": "load", **task}], **spec}))


async def render(
    renderer: Renderer, task: dict[str, Any], known: Known | None = None, owner: str = "default/sales", **given: Any
) -> Task:
    plan = plan_of(task)
    return await renderer.render(plan.tasks["load"], plan.spec, facts(**given), known or Known(), owner)


async def evaluate(
    renderer: Renderer, value: Any, known: Known | None = None, owner: str = "default/sales", **given: Any
) -> Any:
    return await renderer.evaluate(value, facts(**given), known or Known(), owner)


async def problems(renderer: Renderer, task: dict[str, Any], **spec: Any) -> list[str]:
    plan = plan_of(task, **spec)
    return [str(problem) for problem in await renderer.check(plan.spec, plan.tasks, "default/sales")]
