"""Tasks that run in a pod, or locally in a process. What the pod runs is for `core.commands` to say."""

from functools import partial

from dagwright.core.admission import Limit
from dagwright.core.context import Facts
from dagwright.core.launches import Handle, Launch, launch_environment
from dagwright.core.outcomes import Observation, Stage
from dagwright.core.records import AttemptRecord, Instance
from dagwright.engine.attempts import Attempts
from dagwright.engine.caching import ResultCache
from dagwright.engine.capacity import Capacity
from dagwright.engine.executors.base import AttemptExecutor, Starter
from dagwright.engine.executors.prestarts import Prestarts
from dagwright.engine.inputs import Inputs
from dagwright.engine.ports import Launcher
from dagwright.engine.state import Attempt, Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.resources.task import Task


class PodExecutor(AttemptExecutor):
    """It is also the launcher's `Observer`, and knows which attempt each pod hosts."""

    name = "pod"

    def __init__(
        self,
        attempts: Attempts,
        tries: Tries,
        waiting: Waiting,
        inputs: Inputs,
        capacity: Capacity,
        cache: ResultCache,
        launcher: Launcher,
        prestarts: Prestarts,
        env_bytes: int,
    ) -> None:
        super().__init__(attempts, tries, waiting, inputs, capacity, cache)
        self._launcher, self._prestarts, self._env_bytes = launcher, prestarts, env_bytes
        self._by_pod: dict[str, Attempt] = {}
        launcher.connect(self)

    def attempt_in(self, pod: str) -> Attempt | None:
        attempt = self._by_pod.get(pod)
        return attempt if attempt and attempt.is_live else None

    def start(self, run: Run, instance: Instance) -> None:
        self._prestarts.free_place(run, instance)
        super().start(run, instance)

    def starter(self, run: Run, task: Task, facts: Facts) -> Starter:
        env, spec = launch_environment(task, facts, self._env_bytes), run.plan.spec

        def start(attempt: Attempt) -> None:
            self._launcher.start(
                Launch(
                    attempt.record.host,
                    run.record,
                    task,
                    env,
                    spec.files,
                    resumed=attempt.restored,
                    workspace=spec.workspace,
                )
            )

        return start

    def restore(self, run: Run, record: AttemptRecord) -> Attempt:
        attempt = self._by_pod[record.host] = super().restore(run, record)
        return attempt

    def watch(self, attempt: Attempt) -> None:
        self._launcher.watch(_handle(attempt))

    def stop(self, attempt: Attempt) -> None:
        self._by_pod[attempt.record.host] = attempt  # An error may have come before its launch.
        self._launcher.stop(_handle(attempt))

    def note_outputs(self, attempt: Attempt) -> None:
        if not attempt.task.kind.uses_runtime:
            self._launcher.note_outputs(_handle(attempt))

    def release(self, attempt: Attempt) -> None:
        self._by_pod.pop(attempt.record.host, None)
        self._prestarts.note_shortage(attempt, False)
        self._launcher.release(_handle(attempt))

    def observe(self, name: str, seen: Observation) -> None:
        if attempt := self._by_pod.get(name):
            self._prestarts.note_shortage(attempt, seen.stage is Stage.QUEUED and bool(seen.reason))
            self._attempts.observe(attempt, seen)
        else:
            self._prestarts.observe(name, seen)

    def knows(self, namespace: str, name: str) -> bool:
        holder = self._by_pod.get(name) or self._prestarts.live.get(name)
        return holder is not None and holder.run.namespace == namespace

    def _blocked(self, run: Run, instance: Instance, limit: Limit) -> None:
        self._prestarts.drop_own(run, instance)
        super()._blocked(run, instance, limit)

    def _launch(self, attempt: Attempt, start: Starter) -> None:
        if spare := self._prestarts.take(attempt.run, attempt.instance):
            attempt.record.host = spare.handle.name
        self._by_pod[attempt.record.host] = attempt
        self._attempts.launch(attempt, partial(self.watch if spare else start, attempt))
        if spare:
            self._attempts.apply_observation(attempt, Observation(min(spare.stage, Stage.STARTING), spare.handle.uid))


def _handle(attempt: Attempt) -> Handle:
    record = attempt.record
    return Handle(attempt.run.namespace, record.host, record.run_id, record.uid, record.name)
