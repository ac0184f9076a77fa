"""The entries of a DagRun's `spec.actions`. Each is committed together with its acknowledgement, so it acts once."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from dagwright.core import clearing
from dagwright.core.failures import TaskError
from dagwright.core.outcomes import Report
from dagwright.core.params import resolve_params
from dagwright.core.records import UNMAPPED, Instance, Outcome, Scope, Stop
from dagwright.engine.state import Run
from dagwright.engine.waits import AWAITING_APPROVAL
from dagwright.resources.dagrun import Action, ActionType
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import State

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_NEEDS_NAME = "This gets past an approval, so it needs `by` with your user name, which takes the RBAC verb approve"


class Actions:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._handlers: dict[ActionType, Callable[[Run, Action], str]] = {
            ActionType.CLEAR: self._clear,
            ActionType.MARK_SUCCESS: partial(self._mark, State.SUCCESS),
            ActionType.MARK_FAILED: partial(self._mark, State.FAILED),
            ActionType.APPROVE: self._decide,
            ActionType.REJECT: self._decide,
        }

    def apply(self, run: Run) -> None:
        handled = {action["id"] for action in run.record.actions}
        for action in run.spec.actions if run.spec else ():
            if action.id not in handled:
                self.perform(run, action)

    def perform(self, run: Run, action: Action) -> None:
        engine = self._engine
        try:
            if not run.started:
                raise _refusal("The run has no tasks to act on: it has not started, or its history is gone")
            result, message = "Applied", self._handlers[action.type](run, action)
        except TaskError as error:
            result, message = "Refused", error.message
        entry = action.model_dump(mode="json", include={"id", "type", "by", "note"})
        entry |= {"result": result, "message": message, "at": engine.background.now()}
        run.record.actions = [*run.record.actions, entry]
        engine.runs.save(run)
        engine.reporter.announce(run.ref, f"Action{result}", f"{action.type}: {message}", result == "Refused")

    def _decide(self, run: Run, action: Action) -> str:
        if not action.by:
            raise _refusal(_NEEDS_NAME)
        named = clearing.named(run.progress, action)
        waiting = [i for i in named if i.state is State.WAITING and i.reason == AWAITING_APPROVAL]
        if not waiting:
            raise _refusal("No such task is waiting for an approval")
        approves = action.type is ActionType.APPROVE
        message = f"{'Approved' if approves else 'Rejected'} by {action.by}" + (
            f": {action.note}" if action.note else ""
        )
        for instance in waiting:
            wait = run.plan.tasks[instance.task].wait
            if approves:
                self._engine.tasks.succeed(run, instance, action.note or None, message)
            else:
                skips = wait and wait.approval and wait.approval.on_reject == "skip"
                report = Report(Outcome.SKIPPED if skips else Outcome.FATAL, reason="Rejected", message=message)
                self._engine.tasks.conclude(run, instance, report)
        return message

    def _mark(self, state: State, run: Run, action: Action) -> str:
        if not action.tasks and not action.only_failed:
            raise _refusal("Name the tasks to mark")
        marked = _some(clearing.chosen(run.progress, action))
        if not action.by and clearing.passes_an_approval(run.progress, marked):
            raise _refusal(_NEEDS_NAME)
        blocked = {i for i in clearing.following(run.progress, marked) if i.state is State.UPSTREAM_FAILED} - marked
        again = clearing.with_cleanups(run.progress, blocked) - marked if state is State.SUCCESS else set()
        self._open(run, again)
        message = (
            f"Marked as {state}"
            + (f" by {action.by}" if action.by else "")
            + (f": {action.note}" if action.note else "")
        )
        for instance in _in_order(marked):
            self._engine.tasks.interrupt(run, instance, Stop.OVERRULED)
            instance.state, instance.reason, instance.message = state, "Marked", message
            instance.in_try, instance.due_at = False, None
            instance.skips = instance.skips if state is State.SUCCESS else None
        if not any(instance.state is State.CANCELLED for instance in run.progress):
            run.record.stop = None
        self._go_on(run, list(run.progress), marked | again)
        return f"Marked {_amount(marked)} as {state}"

    def _clear(self, run: Run, action: Action) -> str:
        newer = run.dag.plan if action.latest_version else run.plan
        if action.latest_version and not run.finished:
            raise _refusal("Only a finished run can change to the Dag's newest version")
        if newer is None:
            raise _refusal("The Dag is gone or broken, so it has no newest version")
        try:
            resolve_params(newer.spec, run.record.conf)
        except InvalidError as error:
            raise _refusal(f"The run's params do not fit the newest version: {error}") from None
        cleared = clearing.with_cleanups(run.progress, _some(clearing.chosen(run.progress, action)))
        self._open(run, cleared)
        # A task whose lists may come out differently, or that has another shape now, starts from one new instance.
        anew = {name for name in run.plan.tasks | newer.tasks if not clearing.keeps_its_shape(run.plan, newer, name)}
        anew.update(self._to_expand_again(run, cleared, newer is not run.plan))
        instances = [instance for instance in run.progress if instance.task not in anew]
        fresh = [self._replace(run, name) for name in sorted(anew)]
        fresh = [instance for instance in fresh if instance.task in newer.tasks]
        kept = {fan.name: items for fan, items in run.items.items() if fan.members[0] not in anew}
        run.items = {fan: kept[fan.name] for fan in newer.fans.values() if fan.name in kept}
        if newer is not run.plan:
            run.plan, run.record.version = newer, run.dag.record.version
            run.parallel.clear()
        self._go_on(run, instances + fresh, [*(instance for instance in cleared if instance.task not in anew), *fresh])
        return f"Cleared {_amount(cleared)}"

    def _open(self, run: Run, again: set[Instance]) -> None:
        """Makes the run ready to go on, with these instances back at their start."""
        engine = self._engine
        if run.record.stop and run.running:
            raise _refusal("The run is stopping. Ask again when it has finished")
        if run.finished:
            engine.lifecycle.reopen(run)
        if again:
            run.record.stop = None
        for instance in _in_order(again):
            engine.tasks.interrupt(run, instance, Stop.OVERRULED)
            for scope in (Scope.XCOM, Scope.STATE):
                engine.journal.changes.empty(run.shelf(scope, *instance.key))
            _reset(instance)

    def _to_expand_again(self, run: Run, cleared: set[Instance], is_edited: bool) -> Iterable[str]:
        names = {instance.task for instance in cleared}
        for fan in list(run.items):
            whole = all(cleared.issuperset(run.progress.instances(name).values()) for name in fan.members)
            if whole and (is_edited or names & (run.plan.ancestors(*fan.members) - set(fan.members))):
                yield from fan.members

    def _replace(self, run: Run, name: str) -> Instance:
        """Drops a task's instances. The new one counts on from them, so that no pod's name is used twice."""
        changes, new = self._engine.journal.changes, Instance(run.record.id, name)
        if fan := run.plan.fans.get(name):
            changes.empty(run.shelf(Scope.EXPANSION, fan.name, UNMAPPED))
        for old in run.progress.instances(name).values() if name in run.plan.tasks else ():
            changes.drop(old)
            for scope in (Scope.XCOM, Scope.STATE):
                changes.empty(run.shelf(scope, *old.key))
            new.tries, new.attempts = max(new.tries, old.tries), max(new.attempts, old.attempts)
            new.clears = max(new.clears, old.clears + 1)
        return new

    def _go_on(self, run: Run, instances: list[Instance], changed: Iterable[Instance]) -> None:
        engine = self._engine
        engine.tasks.track(run, instances)
        for instance in _in_order(changed):
            engine.tasks.changed(run, instance)
        engine.runs.save(run)
        # Later, so that all the actions of one change are applied before any task moves.
        engine.background.soon(partial(engine.tasks.advance, run))


def _reset(instance: Instance) -> None:
    blank = Instance(
        instance.run_id, *instance.key, tries=instance.tries, attempts=instance.attempts, clears=instance.clears + 1
    )
    for field in Instance.__slots__:
        setattr(instance, field, getattr(blank, field))


def _in_order(instances: Iterable[Instance]) -> list[Instance]:
    return sorted(instances, key=lambda instance: instance.key)


def _some(instances: set[Instance]) -> set[Instance]:
    if not instances:
        raise _refusal("No task of the run matches")
    return instances


def _amount(instances: set[Instance]) -> str:
    return f"{len(instances)} task" if len(instances) == 1 else f"{len(instances)} tasks"


def _refusal(message: str) -> TaskError:
    return TaskError("Refused", message)
