"""The pod that a task would get, or the manifest that it would send, without a run."""

import math
import re
from datetime import datetime
from importlib import import_module
from typing import Any

from pydantic import BaseModel

from dagwright.core.facts import gather_facts, with_arguments
from dagwright.core.failure_details import TaskDetails
from dagwright.core.failures import TaskError
from dagwright.core.json_text import JsonText
from dagwright.core.launches import Launch, attempt_name, launch_environment
from dagwright.core.lookups import EventPage, Pull
from dagwright.core.mapping import Items
from dagwright.core.plan import Plan
from dagwright.core.progress import Progress
from dagwright.core.records import AttemptRecord, Instance, RunRecord, RunType
from dagwright.core.run_ids import given_id
from dagwright.core.timetable import Timetable, cover, manual_interval
from dagwright.engine.inputs import lists_of
from dagwright.kube.pod_specs import Site, build_pod
from dagwright.resources.dag import Dag
from dagwright.resources.settings import Settings
from dagwright.resources.status import State
from dagwright.templates.renderer import Renderer

_SITE = Site(Settings().pods, "http://dagwright.dagwright.svc:8080/task/v1")


_UNKNOWN = "xcom"
_PULLING = re.compile(r"\{\{(?:(?!\}\}).)*(?:xcom_pull|inlet_events).*?\}\}", re.DOTALL)


def _without_pulls(value: Any) -> Any:
    """An expression may take an XCom apart in any way, so the whole of it gives way to the placeholder."""
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: _without_pulls(field) for name, field in value if name != "source"})
    if isinstance(value, dict):
        return {key: _without_pulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_pulls, value))
    return _PULLING.sub(f"{{{{ '{_UNKNOWN}' }}}}", value) if type(value) is str else value


class _NoRun:
    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables

    async def pull(self, pull: Pull, room: float = math.inf) -> JsonText:
        return JsonText.of(_UNKNOWN)

    async def variable(self, name: str) -> str | None:
        return self._variables.get(name)

    async def asset_events(self, asset: str, newest_first: bool, past: int | None) -> EventPage:
        return EventPage(events=[], next=None)

    async def task_details(self, task: str, map_index: int | None = None) -> TaskDetails | None:
        return TaskDetails(name=task, mapIndex=map_index, state=State.SUCCESS.value, reason="", message="")


async def preview_pod(
    dag: Dag, plan: Plan, name: str, map_index: int, conf: dict[str, Any], date: datetime, variables: dict[str, str]
) -> dict[str, Any]:
    spec, metadata, limits, lookups = dag.spec, dag.metadata, Settings().limits, _NoRun(variables)
    run = RunRecord(1, metadata.namespace, f"{metadata.name}-preview", metadata.name, RunType.MANUAL, date.timestamp())
    run.uid, run.conf, run.logical_date, run.started_at = "preview", conf, date, date.timestamp()
    cover(run, manual_interval(Timetable(spec.schedule, spec.time_zone, date) if spec.schedule else None, date, date))
    run.given_id = given_id(run, spec)
    progress = Progress(plan, [Instance(0, task, state=State.SUCCESS) for task in plan.tasks])
    instance = Instance(0, name)
    facts = gather_facts(run, progress, instance)
    async with Renderer(limits) as renderer:
        if expansion := plan.expansions.get(name):
            items = Items(*await lists_of(renderer, expansion, facts, lookups, metadata.name))
            if map_index >= items.count:
                raise TaskError("NoSuchInstance", f"{name} has {items.count} instances, counted from 0")
            instance = Instance(0, name, map_index)
            facts = gather_facts(run, progress, instance, item=items[map_index])
        written = _without_pulls(plan.tasks[name])
        facts = with_arguments(facts, await renderer.evaluate(written.arguments, facts, lookups, metadata.name))
        task = await renderer.render(written, spec, facts, lookups, metadata.name)
    attempt = AttemptRecord(attempt_name(run, *instance.key, 1), 0, *instance.key, 1, 1, run.created_at)
    if not task.kind.runs_in_pod:
        return dict(import_module(f"dagwright.core.{task.kind}.preview").preview(task, run, attempt))
    env = launch_environment(task, facts, limits.env_bytes)
    return build_pod(Launch(attempt.name, run, task, env, spec.files, workspace=spec.workspace), _SITE)
