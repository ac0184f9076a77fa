"""Which results of an earlier run a new one takes over."""

import json

from dagwright.core import clearing, params, revisions, transitions
from dagwright.core.failures import TaskError
from dagwright.core.plan import Plan
from dagwright.core.progress import Progress
from dagwright.core.records import UNMAPPED, Instance, RunRecord
from dagwright.core.wiring import tasks_named
from dagwright.resources.dagrun import Action, ActionType
from dagwright.resources.problems import suggestion
from dagwright.resources.status import FOR_OTHER_PARAMS, REUSED, SETTLED, State

CANNOT_RERUN = "CannotRerun"


def instances_of_rerun(
    run: RunRecord, plan: Plan, starts: list[str], base: RunRecord, before: Progress, now: float
) -> list[Instance]:
    """What runs is what a `clear --downstream` of `starts` and then a retry would run. Raises TaskError.

    A task that the earlier run lacked counts among `starts`. An approval holds only for the params that it was
    granted for.
    """
    again = set(tasks_named(plan.groups, starts))
    if unknown := sorted(again - plan.tasks.keys()):
        raise TaskError(CANNOT_RERUN, f'The Dag has no task "{unknown[0]}".{suggestion(unknown[0], plan.tasks)}')
    again |= {name for name in plan.tasks if not clearing.keeps_its_shape(before.plan, plan, name)}
    retry = Action.model_construct(id="", type=ActionType.CLEAR, only_failed=True, downstream=True)
    failed = clearing.chosen(before, retry)
    again |= plan.descendants(*again)
    outdated = _outdated_approvals(before, _params_of(run, plan) != _params_of(base, before.plan)) & plan.tasks.keys()
    retried = {each.task for each in failed} & plan.tasks.keys()
    while asked := outdated & plan.ancestors(*(again | retried) - set(plan.finals)) - again:
        again |= asked | plan.descendants(*asked)
    again |= set(plan.finals)
    chosen = failed | clearing.with_whole_expansions(before, {each for each in before if each.task in again})
    revision = revisions.clear_instances(before, chosen | set(clearing.following(before, failed)), plan, {}, again)
    edited = {name for name in plan.tasks.keys() & before.plan.tasks.keys() if _is_edited(name, before.plan, plan)}

    def successor_of(old: Instance) -> Instance:
        if old.state not in SETTLED:
            return Instance(run.id, *old.key)
        message = f"From the run {base.name}" + ". Its definition or code has changed since" * (old.task in edited)
        return transitions.taken_over(old, run.id, FOR_OTHER_PARAMS if old.task in outdated else REUSED, message, now)

    instances = list(map(successor_of, revision.progress))
    with_pods = (each.task for each in instances if each.state in SETTLED and plan.tasks[each.task].uses_workspace)
    if plan.spec.workspace and (name := next(with_pods, None)):
        raise TaskError(
            CANNOT_RERUN,
            f"A new run gets an empty workspace, without what {name} has left in that of {base.name}. "
            "Clear tasks of that run instead, or pass the files as outputs",
        )
    return instances


def _outdated_approvals(before: Progress, has_other_params: bool) -> set[str]:
    names = (name for name, task in before.plan.tasks.items() if task.wait and task.wait.approval)
    granted = (each for name in names for each in before.instances(name).values() if each.state is State.SUCCESS)
    return {each.task for each in granted if has_other_params or each.reason == FOR_OTHER_PARAMS}


def _is_edited(name: str, old: Plan, new: Plan) -> bool:
    was, task = old.tasks[name], new.tasks[name]
    if old is new:
        return False
    has_other_code = bool(task.python and task.python.file) and old.spec.files != new.spec.files
    return has_other_code or was.model_dump(warnings=False) != task.model_dump(warnings=False)


def _params_of(run: RunRecord, plan: Plan) -> str:
    """As text, in which 1 and true differ."""
    return json.dumps(params.defaults(plan.spec) | run.conf, sort_keys=True)


def kept_expansions(plan: Plan, instances: list[Instance]) -> set[str]:
    """The names of those that have their items."""
    return {plan.expansions[each.task].name for each in instances if each.map_index != UNMAPPED}
