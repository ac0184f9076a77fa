"""Every check that a Dag must pass, the same for the operator and for `dagwright validate`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate

from dagwright.core.plan import Plan
from dagwright.core.planning import plan_dag
from dagwright.core.policy import violations
from dagwright.core.threads import InThread, call_inline
from dagwright.core.timetable import Timetable
from dagwright.resources.dag import Dag, DagSpec
from dagwright.resources.notifier import Notify
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.settings import KIB, MIB, Settings
from dagwright.templates.renderer import Renderer

# It stays in memory while the Dag is idle.
_NOTIFY_BYTES = 8 * KIB


async def check_dag(dag: Dag, settings: Settings, renderer: Renderer, in_thread: InThread = call_inline) -> Plan:
    """Raises InvalidError. All work that grows with the Dag goes through `in_thread`, or to the renderer."""
    spec, owner = dag.spec, f"{dag.metadata.namespace}/{dag.metadata.name}"
    if len(spec.tasks) > settings.limits.tasks_per_dag:
        message = f"{len(spec.tasks):,} tasks are over the limit of {settings.limits.tasks_per_dag:,}. Use expand"
        raise InvalidError([Problem(("spec", "tasks"), message)])
    plan, problems = await in_thread(_plan, spec)
    problems += await renderer.check_declared_params(spec, owner)
    problems += await in_thread(_check_settings, spec, settings)
    tasks = plan.tasks if plan else {task.name: task for task in spec.tasks}
    problems += await renderer.check(spec, tasks, owner)
    for index, rule in enumerate(spec.notify):
        problems += (each.under("spec", "notify", index) for each in await renderer.check_message(rule.message, owner))
        for field, names in (("tasks", rule.tasks), ("exceptTasks", rule.except_tasks)):
            place = ("spec", "notify", index, field)
            problems += (Problem(place, f'no task "{name}"') for name in names if name not in tasks)
    if len(fitting_rules(spec.notify)) < len(spec.notify):
        problems.append(Problem(("spec", "notify"), "its texts are over the limit of 8 KiB. Move some to a Notifier"))
    if problems or plan is None:
        raise InvalidError(problems)
    return plan


def fitting_rules(rules: Sequence[Notify]) -> Sequence[Notify]:
    totals = accumulate(rule.size for rule in rules)
    return tuple(rule for rule, total in zip(rules, totals, strict=True) if total <= _NOTIFY_BYTES)


def _plan(spec: DagSpec) -> tuple[Plan | None, list[Problem]]:
    try:
        return plan_dag(spec), []
    except InvalidError as error:
        return None, error.problems


def _check_settings(spec: DagSpec, settings: Settings) -> list[Problem]:
    return [*_check_schedule(spec), *_check_files(spec), *_check_pods(spec, settings)]


def _check_schedule(spec: DagSpec) -> list[Problem]:
    try:
        if spec.schedule:
            Timetable(spec.schedule, spec.time_zone, datetime.now(UTC))
    except InvalidError as error:
        return error.problems
    return []


def _check_files(spec: DagSpec) -> Iterator[Problem]:
    if (size := sum(len(text.encode()) for text in spec.files.values())) > MIB:
        yield Problem(("spec", "files"), f"{size:,} bytes are over the limit of 1 MiB. Put large files in the image")


def _check_pods(spec: DagSpec, settings: Settings) -> Iterator[Problem]:
    for field, message in violations(spec.defaults, settings.pods):
        yield Problem(("spec", "defaults", field), message)
    for index, task in enumerate(spec.tasks):
        for field, message in violations(task, settings.pods):
            yield Problem(("spec", "tasks", index, field), message)
