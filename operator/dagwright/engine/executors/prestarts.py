"""Pods that are started before their task is due.

Such a spare is in no table, runs none of the user's code, and is free to lose. It becomes an attempt when its task is
due, and is dropped when the task is settled without it, or when a task that is due lacks room.
"""

import asyncio
import contextlib
from dataclasses import dataclass, field, replace

from dagwright.core.admission import Admission, Limit, Ticket
from dagwright.core.failures import TaskError
from dagwright.core.launches import Handle, Launch, attempt_name, launch_environment
from dagwright.core.outcomes import Observation, Stage
from dagwright.core.records import UNMAPPED, Instance
from dagwright.engine.capacity import Capacity
from dagwright.engine.ids import Ids
from dagwright.engine.inputs import Inputs
from dagwright.engine.ports import Launcher
from dagwright.engine.signals import Signals
from dagwright.engine.state import Attempt, Run
from dagwright.engine.work_queue import WorkQueue
from dagwright.resources.modes import Mode
from dagwright.resources.status import SETTLED, State
from dagwright.resources.task import Task, TaskKind
from dagwright.templates.fields import fields_in, fields_of_pod

_LONG_POLL = 20


@dataclass(eq=False, slots=True)
class Spare:
    handle: Handle
    run: Run
    instance: Instance
    ticket: Ticket
    stage: Stage = Stage.QUEUED
    decided: asyncio.Event = field(default_factory=asyncio.Event)


class Prestarts:
    def __init__(
        self,
        launcher: Launcher,
        inputs: Inputs,
        admission: Admission,
        capacity: Capacity,
        queue: WorkQueue,
        signals: Signals,
        ids: Ids,
        env_bytes: int,
    ) -> None:
        self._launcher, self._inputs, self._admission, self._capacity = launcher, inputs, admission, capacity
        self._queue, self._ids, self._env_bytes = queue, ids, env_bytes
        self.live: dict[str, Spare] = {}
        self._of: dict[tuple[Run, str], Spare] = {}
        self._using: dict[Limit | str, dict[Spare, None]] = {}
        """The spares that count against each limit, and against each namespace's quota."""
        self._short: dict[str, set[Attempt]] = {}
        """Each namespace's attempts that wait for quota or a node."""
        signals.attempt_launched.connect(self._start_successors)
        signals.run_finished.connect(self._drop_all_of)
        signals.instance_changed.connect(self._drop_if_not_needed)

    async def until_due(self, name: str) -> bool:
        """Waits a while for the pod to become an attempt, or to be dropped. False if it is still a spare."""
        if spare := self.live.get(name):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONG_POLL):
                    await spare.decided.wait()
        return name not in self.live

    def observe(self, name: str, seen: Observation) -> None:
        if spare := self.live.get(name):
            spare.handle = replace(spare.handle, uid=spare.handle.uid or seen.uid)
            spare.stage = max(spare.stage, seen.stage)
            if seen.stage is Stage.ENDED or seen.reason:
                self._drop(spare)

    def free_place(self, run: Run, instance: Instance) -> None:
        """The task is due, and queues for the place that its spare has held."""
        if spare := self._of.get((run, instance.task)):
            self._stop_using(spare, *(limit for limit, _ in spare.ticket.needs))
            spare.ticket.cancel()

    def take(self, run: Run, instance: Instance) -> Spare | None:
        spare = self._of.get((run, instance.task))
        if spare and spare.handle.uid is None:
            self._drop(spare)
            return None
        if spare:
            self._forget(spare)
        return spare

    def drop_own(self, run: Run, instance: Instance) -> None:
        """The task is due, and has not got its spare's place."""
        if spare := self._of.get((run, instance.task)):
            self._drop(spare)

    def evict_one(self, limit: Limit) -> None:
        """A task that is due waits at this limit. The newest spare goes, and the next only if that was not enough."""
        if spares := self._using.get(limit):
            self._drop(next(reversed(spares)))

    def note_shortage(self, attempt: Attempt, is_short: bool) -> None:
        """Whether the attempt waits for quota or a node. While one does, its namespace has no spares."""
        namespace = attempt.run.record.namespace
        if is_short:
            self._short.setdefault(namespace, set()).add(attempt)
            for spare in list(self._using.get(namespace, ())):
                self._drop(spare)
        elif namespace in self._short:
            self._short[namespace].discard(attempt)

    def _start_successors(self, attempt: Attempt) -> None:
        plan, task = attempt.run.plan, attempt.record.task
        for name in plan.downstream[task] if task in plan.tasks and _is_under_way(attempt.run, task) else ():
            if _can_prestart(plan.tasks[name]) and name not in plan.expansions:
                self._queue.spawn(attempt.run, self._start(attempt.run, attempt.run.progress.instances(name)[UNMAPPED]))

    async def _start(self, run: Run, instance: Instance) -> None:
        needs = ((self._capacity.pods, 1), (run.dag.pods, 1))

        def is_worthwhile() -> bool:
            return (
                instance.state is State.PENDING
                and run.progress.get(*instance.key) is instance
                and not ((run, instance.task) in self._of or run.suspended or self._short.get(run.record.namespace))
                and all(limit.used + limit.queued < limit.capacity for limit, _ in needs)
                and all(_is_under_way(run, other) for other in run.plan.upstream[instance.task])
            )

        if not is_worthwhile():
            return
        facts = await self._inputs.facts(run, instance)
        if not is_worthwhile():
            return
        # Its claim brings the rest of the environment, once that can be rendered.
        written = run.plan.tasks[instance.task]
        task = written.model_copy(update={"env": {k: v for k, v in written.env.items() if not _has_template(v)}})
        with contextlib.suppress(TaskError):
            env = launch_environment(task, facts, self._env_bytes)
            name = attempt_name(run.record, *instance.key, f"early {self._ids.next()}")
            launch = Launch(
                name, run.record, task, env, run.plan.spec.files, early=True, workspace=run.plan.spec.workspace
            )
            spare = Spare(launch.handle, run, instance, self._admission.take(run.dag.share, needs))
            self.live[name] = self._of[run, instance.task] = spare
            for shared in _shared_by(spare):
                self._using.setdefault(shared, {})[spare] = None
            self._launcher.start(launch)

    def _drop_if_not_needed(self, run: Run, instance: Instance) -> None:
        if instance.state is not State.QUEUED and (spare := self._of.get((run, instance.task))):
            self._drop(spare)

    def _drop_all_of(self, run: Run) -> None:
        for spare in [spare for spare in self._using.get(run.dag.pods, ()) if spare.run is run]:
            self._drop(spare)

    def _drop(self, spare: Spare) -> None:
        self._forget(spare)
        self._launcher.release(spare.handle, keep_log=False)

    def _forget(self, spare: Spare) -> None:
        del self.live[spare.handle.name], self._of[spare.run, spare.instance.task]
        self._stop_using(spare, *_shared_by(spare))
        spare.ticket.cancel()
        spare.decided.set()

    def _stop_using(self, spare: Spare, *shared: Limit | str) -> None:
        for each in shared:
            self._using[each].pop(spare, None)


def _shared_by(spare: Spare) -> list[Limit | str]:
    return [spare.handle.namespace, *(limit for limit, _ in spare.ticket.needs)]


def _is_under_way(run: Run, task: str) -> bool:
    """Of a mapped task, whether its last instance is."""
    last = next(reversed(run.progress.instances(task).values()))
    return last.state in SETTLED or last.key in run.attempts


def _can_prestart(task: Task) -> bool:
    """The pod must not depend on anything that is known only when the task is due."""
    if not (task.prestart and task.kind is TaskKind.PYTHON) or task.cache or task.arguments:
        return False
    resources = task.resources and dict(task.resources)
    return not (_has_template([task.image, resources]) or any(fields_of_pod(task)))


def _has_template(value: object) -> bool:
    return any(fields_in(value, (), Mode.TEXT))
