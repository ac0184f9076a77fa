"""Why a run and its tasks failed, in the one form that notifications, `finally` tasks and the task API all give.

The details of a run have a bounded size, however many of its instances have failed.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from operator import attrgetter
from typing import TypedDict

from dagwright.core.endings import blame_rank, has_failed, outcome_of, stopped_instances
from dagwright.core.progress import Progress
from dagwright.core.records import UNMAPPED, Instance, RunRecord, Stop, instance_name
from dagwright.resources.status import FINISHED, Phase, State

MOST_FAILURES = 20
LONGEST_MESSAGE = 1000
# No process can be given a NUL, and the others would garble a terminal or a chat.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# A container has run, though the task itself may never have been seen to start.
_ENDED_UNSEEN = ("NotClaimed", "OOMKilled", "InitContainerFailed")


class TaskDetails(TypedDict):
    name: str
    mapIndex: int | None
    """None unless it is one item of a mapped task."""
    state: str
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class RunDetails:
    reason: str
    message: str
    tasks: list[TaskDetails]
    """See `failures_of`."""


def run_details(run: RunRecord, progress: Progress | None) -> RunDetails:
    """Why the run has ended, or would if it ended now. `progress` is None for a run that never started."""
    tasks = failures_of(run, progress) if progress is not None else []
    return RunDetails(*cause_of(run, progress), tasks)


def cause_of(run: RunRecord, progress: Progress | None) -> tuple[str, str]:
    """The reason and message of `run_details`, which take no work to find."""
    if progress is None or run.phase in FINISHED:
        reason, message = run.reason, run.message
    else:
        _, reason, message = outcome_of(run, progress)
    return str(reason), readable(message)


def failures_of(run: RunRecord, progress: Progress) -> list[TaskDetails]:
    """The instances that failed, also where the run tolerates that, and then those that a failed run stopped."""
    failed = progress.in_state[State.FAILED]
    picked = sample(progress, (each for each in failed if each.reason != Stop.FAIL_FAST))
    picked += sample(progress, (each for each in failed if each.reason == Stop.FAIL_FAST))
    is_failure = run.phase is Phase.FAILED or has_failed(run, progress)
    if is_failure and (progress.in_state[State.CANCELLED] or not picked):
        picked += sample(progress, stopped_instances(progress))
    return [task_details(each) for each in picked[:MOST_FAILURES]]


def task_details(instance: Instance) -> TaskDetails:
    return TaskDetails(
        name=instance.task,
        mapIndex=None if instance.map_index == UNMAPPED else instance.map_index,
        state=instance.state.value,
        reason=readable(str(instance.reason)),
        message=readable(instance.message),
    )


def label_of(task: TaskDetails) -> str:
    return instance_name(task["name"], task["mapIndex"])


def has_log(progress: Progress, task: TaskDetails) -> bool:
    """Whether a container of the instance has run."""
    instance = progress.instances(task["name"])[UNMAPPED if task["mapIndex"] is None else task["mapIndex"]]
    if not instance.attempts or instance.reason in (Stop.START_TIMEOUT, Stop.QUEUE_TIMEOUT, "StartError"):
        return False
    return instance.started_at is not None or instance.reason in _ENDED_UNSEEN


def summed_up_details(progress: Progress, task: str) -> TaskDetails:
    """Of a whole task, mapped or not. The reason and message are those of its first instance, or first failure."""
    state, first = progress.state(task), next(iter(progress.instances(task).values()))
    example = (state is State.FAILED and progress.first_failure(task)) or first
    details = task_details(example if example.state is state else Instance(first.run_id, task, state=state))
    return details | {"mapIndex": None}


def sample(progress: Progress, instances: Iterable[Instance]) -> list[Instance]:
    """At most `MOST_FAILURES` of them: one of each task and reason before a second, so that no cause is crowded out.

    The likeliest causes of the run's failure come first. Otherwise the order is that of the Dag's tasks and their
    items, so it is the same after a restart.
    """
    alike: dict[tuple[str, str], list[Instance]] = defaultdict(list)
    for each in instances:
        alike[each.task, each.reason].append(each)
    by_task: dict[str, list[list[Instance]]] = defaultdict(list)
    for (name, _), group in alike.items():
        by_task[name].append(heapq.nsmallest(MOST_FAILURES, group, key=attrgetter("map_index")))
    declared = (name for name in progress.plan.tasks if name in by_task)
    names = heapq.nsmallest(MOST_FAILURES, declared, key=partial(blame_rank, progress))
    reasons = (sorted(by_task[name], key=lambda group: group[0].map_index) for name in names)
    groups = islice(filter(None, chain.from_iterable(zip_longest(*reasons))), MOST_FAILURES)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*groups))), MOST_FAILURES))


def readable(text: str) -> str:
    return _CONTROLS.sub(" ", text if len(text) <= LONGEST_MESSAGE else text[: LONGEST_MESSAGE - 3] + "...")
