"""A task's facts and lookups, for rendering its templates with no engine."""

from dataclasses import dataclass, field

from dagwright.core.context import Facts
from dagwright.core.failures import TaskError
from dagwright.core.plan import Plan
from dagwright.resources.dag import DagSpec

DAY = "2024-02-29T00:00:00+00:00"
NEXT_DAY = "2024-03-01T00:00:00+00:00"


@dataclass
class Known:
    xcoms: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    states: dict = field(default_factory=dict)
    pulls: list = field(default_factory=list)

    async def pull(self, pull):
        self.pulls.append(pull)
        if pull.key == "password":
            raise TaskError("SensitiveXCom", "the value is sensitive")
        if isinstance(pull.task_ids, list):
            return [self.xcoms.get(task, pull.default) for task in pull.task_ids]
        return self.xcoms.get(pull.task_ids, pull.default)

    async def variable(self, name):
        return self.variables.get(name)

    async def task_state(self, task, map_index=None):
        return self.states.get(task)


def facts(**given):
    usual = {"namespace": "default", "dag_id": "sales", "run_id": "sales-1", "task_id": "load"}
    times = {"logical_date": DAY, "interval_start": DAY, "interval_end": NEXT_DAY, "run_after": NEXT_DAY}
    return Facts(**usual | times | given)


def plan_of(task, **spec):
    return Plan(DagSpec.model_validate({"tasks": [{"name": "load", **task}], **spec}))


async def render(renderer, task, known=None, owner="default/sales", **given):
    plan = plan_of(task)
    return await renderer.render(plan.tasks["load"], plan.spec, facts(**given), known or Known(), owner)


async def evaluate(renderer, value, known=None, owner="default/sales", **given):
    return await renderer.evaluate(value, facts(**given), known or Known(), owner)


async def problems(renderer, task, **spec):
    plan = plan_of(task, **spec)
    return [str(problem) for problem in await renderer.check(plan.spec, plan.tasks, "default/sales")]
