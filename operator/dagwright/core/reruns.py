"""Which results of an earlier run a new one takes over."""

from dagwright.core import clearing, revisions, transitions
from dagwright.core.failures import TaskError
from dagwright.core.plan import Plan
from dagwright.core.progress import Progress
from dagwright.core.records import UNMAPPED, Instance, RunRecord
from dagwright.resources.dagrun import Action, ActionType
from dagwright.resources.problems import suggestion
from dagwright.resources.status import SETTLED

CANNOT_RERUN = "CannotRerun"


def instances_of_rerun(
    run: RunRecord, plan: Plan, starts: list[str], base: RunRecord, before: Progress, now: float
) -> list[Instance]:
    """What runs is what a `clear --downstream` of `starts` and then a retry would run. Raises TaskError.

    A task that the earlier run lacked counts among `starts`. So does each approval before them, if the params differ:
    it was granted for the earlier ones.
    """
    again = {member for name in starts for member in plan.groups.get(name, [name])}
    if unknown := sorted(again - plan.tasks.keys()):
        raise TaskError(CANNOT_RERUN, f'The Dag has no task "{unknown[0]}".{suggestion(unknown[0], plan.tasks)}')
    again |= {name for name in plan.tasks if not clearing.keeps_its_shape(before.plan, plan, name)}
    retry = Action.model_construct(id="", type=ActionType.CLEAR, only_failed=True, downstream=True)
    failed = clearing.chosen(before, retry)
    if run.conf != base.conf:
        guards = plan.ancestors(*again, *({each.task for each in failed} & plan.tasks.keys()))
        again |= {name for name in guards if (wait := plan.tasks[name].wait) and wait.approval}
    again |= plan.descendants(*again) | set(plan.finals)
    chosen = failed | clearing.with_whole_expansions(before, {each for each in before if each.task in again})
    revision = revisions.clear_instances(before, chosen | set(clearing.following(before, failed)), plan, {}, again)
    instances = [
        transitions.taken_over(old, run.id, base.name, now) if old.state in SETTLED else Instance(run.id, *old.key)
        for old in revision.progress
    ]
    with_pods = (each.task for each in instances if each.state in SETTLED and plan.tasks[each.task].uses_workspace)
    if plan.spec.workspace and (name := next(with_pods, None)):
        raise TaskError(
            CANNOT_RERUN,
            f"A new run gets an empty workspace, without what {name} has left in that of {base.name}. "
            "Clear tasks of that run instead, or pass the files as outputs",
        )
    return instances


def kept_expansions(plan: Plan, instances: list[Instance]) -> set[str]:
    """The names of those that have their items."""
    return {plan.expansions[each.task].name for each in instances if each.map_index != UNMAPPED}
