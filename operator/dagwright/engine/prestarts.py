"""Pods that are started before their task is due.

Such a spare is in no table, runs none of the user's code, and is free to lose. It becomes an attempt when its task is
due, and is dropped when the task is settled without it, or when a task that is due lacks room.
"""

import asyncio
import contextlib
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from dagwright.core.admission import Breadth, Limit, Ticket
from dagwright.core.failures import TaskError
from dagwright.core.launches import Handle, Launch, attempt_name, launch_environment
from dagwright.core.outcomes import Observation, Stage
from dagwright.core.records import UNMAPPED, Instance
from dagwright.engine.facts import facts_of
from dagwright.engine.state import Attempt, Run
from dagwright.resources.status import State
from dagwright.resources.task import Task, TaskKind

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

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
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.live: dict[str, Spare] = {}
        self._of: dict[Instance, Spare] = {}
        engine.signals.attempt_launched.connect(self._start_successors)
        engine.signals.instance_changed.connect(self._drop_if_not_needed)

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

    def stand_aside(self, instance: Instance) -> None:
        """The task is due, and queues for the place that its spare has held."""
        if spare := self._of.get(instance):
            spare.ticket.cancel()

    def take(self, instance: Instance) -> Spare | None:
        spare = self._of.get(instance)
        if spare and spare.handle.uid is None:
            self._drop(spare)
            return None
        if spare:
            self._forget(spare)
        return spare

    def give_way(self, run: Run, instance: Instance, limit: Limit) -> None:
        """A task that is due is blocked by this limit."""
        if own := self._of.get(instance):
            self._drop(own)
        if limit.breadth is Breadth.OPERATOR or limit is run.dag.pods:
            holder = next((spare for spare in self.live.values() if (limit, 1) in spare.ticket.needs), None)
            if holder:
                self._drop(holder)

    def make_room(self, namespace: str) -> None:
        """A task that is due waits for quota or a node."""
        for spare in [spare for spare in self.live.values() if spare.handle.namespace == namespace]:
            self._drop(spare)

    def _start_successors(self, attempt: Attempt) -> None:
        plan = attempt.run.plan
        for name in plan.downstream.get(attempt.record.task, ()):
            if _can_prestart(plan.tasks[name]) and name not in plan.fans:
                self._engine.background.spawn(self._start(attempt.run, attempt.run.progress.instances(name)[UNMAPPED]))

    async def _start(self, run: Run, instance: Instance) -> None:
        engine = self._engine
        facts = await facts_of(engine, run, instance)
        needs = ((engine.capacity.pods, 1), (run.dag.pods, 1))
        under_way = (
            run.progress.is_settled(other) or any(key[0] == other for key in run.attempts)
            for other in run.plan.upstream.get(instance.task, ())
        )
        if instance in self._of or instance.state is not State.PENDING or run.suspended or not all(under_way):
            return
        if any(limit.used + limit.queued >= limit.capacity for limit, _ in needs) or self._is_short(run):
            return
        # Its claim brings the rest of the environment, once that can be rendered.
        written = run.plan.tasks[instance.task]
        task = written.model_copy(update={"env": {k: v for k, v in written.env.items() if not _has_template(v)}})
        with contextlib.suppress(TaskError):
            env = launch_environment(task, facts, engine.settings.limits.env_bytes)
            name = attempt_name(run.record, *instance.key, f"early {engine.next_id()}")
            launch = Launch(name, run.record, task, env, run.plan.spec.files, early=True)
            spare = Spare(launch.handle, run, instance, engine.admission.take(run.dag.share, needs))
            self.live[name] = self._of[instance] = spare
            engine.launcher.start(launch)

    def _is_short(self, run: Run) -> bool:
        attempts = self._engine.attempts.live.values()
        return any(
            a.last_words and a.stage is Stage.QUEUED and a.run.record.namespace == run.record.namespace
            for a in attempts
        )

    def _drop_if_not_needed(self, run: Run, instance: Instance) -> None:
        if instance.state is not State.QUEUED and (spare := self._of.get(instance)):
            self._drop(spare)

    def _drop(self, spare: Spare) -> None:
        self._forget(spare)
        self._engine.attempts.end_session(spare.handle.name)
        self._engine.launcher.release(spare.handle, keep_log=False)

    def _forget(self, spare: Spare) -> None:
        del self.live[spare.handle.name], self._of[spare.instance]
        spare.ticket.cancel()
        spare.decided.set()


def _can_prestart(task: Task) -> bool:
    """The pod must not depend on anything that is known only when the task is due."""
    return task.prestart and task.kind is TaskKind.PYTHON and not _has_template((task.image, task.resources))


def _has_template(value: object) -> bool:
    return any(mark in repr(value) for mark in ("{{", "{%", "{#"))
