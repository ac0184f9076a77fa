"""The tasks that run in a pod. Why a crash neither loses nor repeats one:

1. An attempt is committed before its pod is created, under a name that comes from the attempt.
2. After a crash the same create is made again, and finds the pod if there is one. Its finalizer has kept it.
3. Within a second the pod's uid is committed, and then it is never created again. If it vanishes, the try is disrupted.
4. The outcome is committed together with all that follows from it. Only then is the pod released.
"""

import json
from functools import partial
from typing import TYPE_CHECKING

from dagwright.core.admission import Limit, Ticket
from dagwright.core.context import Facts
from dagwright.core.differences import abridged, differences, with_differences
from dagwright.core.failures import TaskError
from dagwright.core.launches import Launch, attempt_name, launch_environment
from dagwright.core.outcomes import Observation, Report, Stage, judge
from dagwright.core.records import AttemptRecord, Instance, Outcome, Stop, Value, ValueKind
from dagwright.engine.facts import facts_of, rendered
from dagwright.engine.sessions import Session
from dagwright.engine.state import Attempt, Run
from dagwright.resources.status import State
from dagwright.resources.task import Task
from dagwright.store import values

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

# How long a process may take to exit after it has reported its end.
_LINGER = 30
# Each of a mapped task's instances may be given the same large XCom.
_KEPT_WHOLE = 32 * 1024


class Attempts:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.live: dict[str, Attempt] = {}
        self._sessions: dict[str, Session] = {}

    def request(self, run: Run, instance: Instance) -> None:
        """Queues for capacity, and then starts an attempt."""
        engine, task = self._engine, run.plan.tasks[instance.task]

        def granted(ticket: Ticket) -> None:
            engine.tasks.spawn(run, instance, self._launch(run, instance, ticket))

        def blocked(limit: Limit) -> None:
            engine.prestarts.drop_own(instance)
            engine.tasks.explain(run, instance, limit)

        engine.tasks.move(run, instance, State.QUEUED)
        engine.prestarts.stand_aside(instance)
        needs = (*engine.capacity.needs(run, task), (run.dag.creating, 1), (run.gate, 1))
        run.hold(instance, engine.admission.request(run.dag.share, run.rank(task.priority), needs, granted, blocked))

    def restore(self, run: Run, record: AttemptRecord) -> None:
        # An action may have removed the instance, or even the task, from under an attempt that is still stopping.
        task = run.plan.tasks.get(record.task) or Task(name=record.task, empty=True)
        instances = run.progress.instances(record.task) if record.task in run.plan.tasks else {}
        instance = instances.get(record.map_index) or Instance(record.run_id, record.task, record.map_index)
        ticket = self._engine.admission.take(run.dag.share, self._engine.capacity.needs(run, task))
        self.live[record.name] = run.attempts[instance.key] = Attempt(record, run, instance, ticket, task)

    def resume(self, attempt: Attempt) -> None:
        def is_wanted() -> bool:
            return attempt.record.name in self.live and not (attempt.record.stop or attempt.record.uid)

        async def start_again() -> None:
            try:
                facts = await self.recall(attempt)
                if is_wanted():
                    self._start(attempt, self._describe(attempt.record.name, attempt.run, attempt.task, facts))
            except TaskError:
                if is_wanted():  # A limit has been lowered. If there is no pod yet, its replacement will say so.
                    launcher.watch(attempt.handle)

        launcher = self._engine.launcher
        if attempt.record.stop:
            self._engine.journal.after(partial(launcher.stop, attempt.handle))
        elif attempt.record.uid:
            launcher.watch(attempt.handle)
        else:
            self._engine.background.spawn(start_again())

    async def recall(self, attempt: Attempt) -> Facts:
        """Makes sure that the attempt has its facts and its rendered task, which a restart has lost."""
        if attempt.facts is None:
            stored = await self._engine.journal.call(values.read_value, attempt.rendered_values, attempt.record.name)
            if stored:
                attempt.task = with_differences(attempt.task, json.loads(stored.text))
            attempt.facts = await facts_of(self._engine, attempt.run, attempt.instance)
        return attempt.facts

    def session(self, namespace: str, name: str, uid: str | None) -> Session:
        """For whoever has proved to be that pod."""
        attempt, spare = self.live.get(name), self._engine.prestarts.live.get(name)
        holder = attempt or spare
        if holder is None or holder.handle.namespace != namespace:
            raise TaskError("NotLive", "This pod is not a task's live attempt")
        if holder.handle.uid is None:
            raise TaskError("Unavailable", "The operator has not seen this pod yet")
        if holder.handle.uid != uid or (attempt and attempt.record.stop is Stop.OVERRULED):
            raise TaskError("NotLive", "This pod is not the task's live attempt")
        if name not in self._sessions:
            self._sessions[name] = Session(self._engine, name, holder.run, holder.instance)
        return self._sessions[name]

    def end_session(self, name: str) -> None:
        self._sessions.pop(name, None)

    def knows(self, namespace: str, name: str) -> bool:
        holder = self.live.get(name) or self._engine.prestarts.live.get(name)
        return holder is not None and holder.run.record.namespace == namespace

    def observe(self, name: str, seen: Observation) -> None:
        attempt = self.live.get(name)
        observe = partial(self._observe, attempt) if attempt else partial(self._engine.prestarts.observe, name)
        self._engine.background.guard(partial(observe, seen))

    def claim(self, attempt: Attempt, nonce: str) -> None:
        if attempt.record.claim not in (None, nonce):
            raise TaskError("AlreadyClaimed", "Another process has already run this attempt")
        attempt.record.claim = nonce
        self._engine.journal.save(attempt.record)
        self._observe(attempt, Observation(Stage.RUNNING, attempt.record.uid))

    def report(self, attempt: Attempt, report: Report) -> Report:
        """A task's own word of success releases its downstream tasks. A retry waits for the real exit."""
        report = self._record(attempt, report)
        self._set_timer(attempt)
        if not attempt.decides:
            self._engine.tasks.conclude(attempt.run, attempt.instance, report)
        return report

    def stop(self, attempt: Attempt, stop: Stop) -> None:
        record = attempt.record
        if record.stop is None or stop is Stop.OVERRULED:
            record.stop = stop
            if stop is Stop.OVERRULED and record.outcome is None:
                record.outcome, record.reason = Outcome.CANCELLED, stop
            self._engine.journal.save(record)
            self._engine.journal.after(lambda: self._engine.launcher.stop(attempt.handle))

    async def _launch(self, run: Run, instance: Instance, ticket: Ticket) -> None:
        engine, written = self._engine, run.plan.tasks[instance.task]
        task, facts = await rendered(engine, run, instance)
        launch = self._describe(attempt_name(run.record, *instance.key, instance.attempts + 1), run, task, facts)
        fields = differences(written, task) if task is not written else None
        if text := json.dumps(fields) if fields else "":
            group = run.values(ValueKind.RENDERED, *instance.key)
            await engine.quotas.reserve_or_recheck(run.record.namespace, group, {launch.name: text})
        spare = engine.prestarts.take(instance)
        name, now = spare.handle.name if spare else launch.name, engine.background.now()
        del run.holds[instance]  # The ticket passes to the attempt.
        engine.tasks.begin_try(run, instance)
        instance.attempts += 1
        instance.due_at = None
        record = AttemptRecord(name, instance.run_id, *instance.key, instance.attempts, instance.tries, now, host=name)
        attempt = self.live[name] = run.attempts[instance.key] = Attempt(record, run, instance, ticket, task, facts)
        engine.journal.save(record)
        if fields:
            engine.journal.changes.put(attempt.rendered_values, name, Value(text, now))
            if len(text) > _KEPT_WHOLE:
                attempt.for_history = Value(json.dumps(abridged(fields)), now)
        engine.tasks.move(run, instance, State.QUEUED)
        if spare:
            self._observe(attempt, Observation(min(spare.stage, Stage.STARTING), spare.handle.uid))
            engine.journal.after(partial(engine.launcher.watch, attempt.handle))
            engine.journal.after(partial(engine.signals.attempt_launched.send, attempt))
        else:
            self._start(attempt, launch)

    def _describe(self, name: str, run: Run, task: Task, facts: Facts) -> Launch:
        env = launch_environment(task, facts, self._engine.settings.limits.env_bytes)
        return Launch(name, run.record, task, env, run.plan.spec.files)

    def _start(self, attempt: Attempt, launch: Launch) -> None:
        def start() -> None:
            self._engine.launcher.start(launch)
            self._engine.signals.attempt_launched.send(attempt)

        self._engine.journal.after(start)

    def _observe(self, attempt: Attempt, seen: Observation) -> None:
        engine, record, run = self._engine, attempt.record, attempt.run
        if seen.uid and record.uid is None:
            record.uid = seen.uid
            attempt.ticket.give_back(run.dag.creating)
            self._save_at_leisure(record)
        engine.prestarts.note_shortage(attempt, seen.stage is Stage.QUEUED and bool(seen.reason))
        if seen.stage is Stage.ENDED:
            self._end(attempt, seen)
            return
        if attempt.stage and seen.stage < attempt.stage:
            return
        if seen.stage != attempt.stage:
            attempt.stage = seen.stage
            if seen.stage >= Stage.STARTING:
                record.placed_at = record.placed_at or engine.background.now()
                self._save_at_leisure(record)
            if seen.stage is Stage.RUNNING:
                self._note_start(attempt, engine.background.now() if seen.started_at is None else seen.started_at)
            self._set_timer(attempt)
        if seen.reason:
            attempt.last_words = f"{seen.reason}: {seen.message}"
        if attempt.decides:
            state = State.RUNNING if seen.stage is Stage.RUNNING else State.QUEUED
            engine.tasks.move(run, attempt.instance, state, seen.reason, seen.message)

    def _save_at_leisure(self, record: AttemptRecord) -> None:
        with self._engine.journal.at_leisure():
            self._engine.journal.save(record)

    def _note_start(self, attempt: Attempt, at: float) -> None:
        record = attempt.record
        if record.started_at is None:
            # Kubernetes gives whole seconds, so the start may seem to come before the attempt itself.
            now = self._engine.background.now()
            record.started_at = now if now - at < 2 else at
            if attempt.decides:
                attempt.instance.started_at = attempt.instance.started_at or record.started_at
            self._engine.signals.attempt_started.send(attempt)

    def _set_timer(self, attempt: Attempt) -> None:
        record, task, now = attempt.record, attempt.task, self._engine.background.now()
        if attempt.timer:
            attempt.timer.cancel()
        if record.outcome:
            moment, stop = now + _LINGER, Stop.LINGERING
        elif record.started_at:
            if task.timeout is None:
                return
            moment, stop = record.started_at + task.timeout.total_seconds(), Stop.TIMEOUT
        elif record.placed_at:
            moment, stop = record.placed_at + task.start_timeout.total_seconds(), Stop.START_TIMEOUT
        else:
            moment, stop = record.created_at + task.queue_timeout.total_seconds(), Stop.QUEUE_TIMEOUT
        attempt.timer = self._engine.background.at(moment, partial(self.stop, attempt, stop))

    def _record(self, attempt: Attempt, report: Report) -> Report:
        record = attempt.record
        report = self._engine.tasks.accept(attempt.run, attempt.instance, attempt.task, report)
        record.outcome, record.reason, record.message = report.outcome, report.reason[:100], report.message[:4000]
        self._engine.journal.save(record)
        return report

    def _end(self, attempt: Attempt, seen: Observation) -> None:
        engine, record, run, instance = self._engine, attempt.record, attempt.run, attempt.instance
        decides, report = attempt.decides, judge(attempt.task, record, seen, attempt.last_words)
        if seen.started_at is not None and not attempt.task.kind.uses_runtime:
            self._note_start(attempt, seen.started_at)
        if record.outcome is None:
            report = self._record(attempt, report)
        record.exited_at, record.exit_code = engine.background.now(), seen.exit_code
        # Where the task has reported its success, nothing in the run waits for this.
        with engine.journal.at_leisure(not (decides or run.finished)):
            engine.journal.save(record)
            if attempt.for_history:
                engine.journal.changes.put(attempt.rendered_values, record.name, attempt.for_history)
            engine.journal.after(partial(engine.launcher.release, attempt.handle))
        del self.live[record.name], run.attempts[instance.key]
        self.end_session(record.name)
        attempt.ticket.cancel()
        if attempt.timer:
            attempt.timer.cancel()
        engine.signals.attempt_ended.send(attempt)
        if decides:
            engine.tasks.conclude(run, instance, report)
        elif attempt.then_begin:
            engine.tasks.begin(run, run.progress.instances(record.task)[record.map_index])
        engine.runs.unload_if_done(run)
