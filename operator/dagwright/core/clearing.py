"""Which instances an action touches."""

from collections.abc import Iterable, Iterator

from dagwright.core.failures import TaskError
from dagwright.core.plan import Plan
from dagwright.core.progress import Progress
from dagwright.core.records import UNMAPPED, Instance
from dagwright.resources.dagrun import Action
from dagwright.resources.problems import suggestion
from dagwright.resources.status import FAILURES, State


def named(progress: Progress, action: Action) -> list[Instance]:
    """The instances that the action itself names: all of them, if it names no task."""
    plan = progress.plan
    tasks = [member for name in action.tasks for member in plan.groups.get(name, [name])]
    for name in tasks:
        if name not in plan.tasks:
            raise TaskError("NoSuchTask", f'The run has no task "{name}".{suggestion(name, plan.tasks)}')
    indexes, found = set(action.map_indexes), list[Instance]()
    for instances in map(progress.instances, dict.fromkeys(tasks or plan.tasks)):
        found += (instances[index] for index in sorted(instances.keys() & indexes)) if indexes else instances.values()
    return [instance for instance in found if not action.only_failed or instance.state in FAILURES]


def chosen(progress: Progress, action: Action) -> set[Instance]:
    instances = set(named(progress, action))
    if action.downstream:
        instances |= {i for i in following(progress, instances) if not action.only_failed or _lost_to_failure(i)}
    return _with_whole_fans(progress, instances)


def following(progress: Progress, instances: Iterable[Instance]) -> Iterator[Instance]:
    """What is downstream of these. Within a mapped group, only their own items."""
    plan, indexes = progress.plan, _indexes_by_task(instances)
    grouped = {name for name in indexes if name in plan.fans and len(plan.fans[name].members) > 1}
    for name in plan.descendants(*(indexes.keys() - grouped)):
        yield from progress.instances(name).values()
    for mapped in grouped:
        for name in plan.descendants(mapped):
            yield from _beside(progress, mapped, indexes[mapped], name)


def with_cleanups(progress: Progress, instances: set[Instance]) -> set[Instance]:
    """Work that runs again needs its setups again, and is followed again by its teardowns and `finally` tasks."""
    plan = progress.plan
    more: set[Instance] = set()
    indexes = _indexes_by_task(instances)
    for teardown in (task for task in plan.tasks.values() if task.teardown_for):
        scope = {*teardown.teardown_for, *plan.between(teardown.teardown_for, teardown.name)}
        for work, index in ((name, index) for name in sorted(scope) for index in indexes.get(name, ())):
            undone = [i for i in _beside(progress, work, {index}, teardown.name) if _has_begun(i)]
            more.update(undone)
            for setup in teardown.teardown_for if undone else ():
                more.update(_beside(progress, work, {index}, setup))
            if undone and not any(plan.together(work, name) for name in (teardown.name, *teardown.teardown_for)):
                break
    if any(not plan.tasks[instance.task].final for instance in instances):
        more.update(i for name in plan.finals for i in progress.instances(name).values() if _has_begun(i))
    return _with_whole_fans(progress, instances | more)


def passes_an_approval(progress: Progress, instances: Iterable[Instance]) -> bool:
    """Whether marking these would decide an approval, or let work go ahead that an approval holds back."""
    plan = progress.plan
    approvals = {name for name, task in plan.tasks.items() if task.wait and task.wait.approval}
    ungranted = [
        name for name in approvals if any(i.state is not State.SUCCESS for i in progress.instances(name).values())
    ]
    guarded = approvals | plan.descendants(*ungranted)
    return any(instance.task in guarded for instance in instances)


def keeps_its_shape(old: Plan, new: Plan, task: str) -> bool:
    """Whether a task's instances still mean the same under another version of the Dag."""
    shapes = [(fan.name, fan.members) if (fan := plan.fans.get(task)) else None for plan in (old, new)]
    return task in old.tasks and task in new.tasks and shapes[0] == shapes[1]


def _indexes_by_task(instances: Iterable[Instance]) -> dict[str, set[int]]:
    indexes: dict[str, set[int]] = {}
    for instance in instances:
        indexes.setdefault(instance.task, set()).add(instance.map_index)
    return indexes


def _beside(progress: Progress, task: str, indexes: set[int], other: str) -> list[Instance]:
    instances = progress.instances(other)
    if progress.plan.together(task, other):
        return [instances[index] for index in indexes]
    return list(instances.values())


def _with_whole_fans(progress: Progress, instances: set[Instance]) -> set[Instance]:
    """The members of a group that has no items yet stand or fall together."""
    fans = {progress.plan.fans.get(instance.task) for instance in instances if instance.map_index == UNMAPPED}
    return instances | {progress.instances(name)[UNMAPPED] for fan in fans if fan for name in fan.members}


def _has_begun(instance: Instance) -> bool:
    return instance.state is not State.PENDING


def _lost_to_failure(instance: Instance) -> bool:
    return instance.state in FAILURES or (instance.state is State.SKIPPED and instance.reason == "TriggerRule")
