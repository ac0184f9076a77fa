"""Tasks that start a run of another Dag. The run is recorded in the commit that begins the try, so there is one."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from dagwright.core import transitions
from dagwright.core.chains import Chains, origin_of
from dagwright.core.failures import TaskError
from dagwright.core.names import digest, kube_name
from dagwright.core.records import Instance, RunRecord, RunType, Stop
from dagwright.core.timetable import manual_interval, parse_logical_date
from dagwright.engine.background import Clock
from dagwright.engine.catalog import Catalog
from dagwright.engine.executors.base import WaitingExecutor
from dagwright.engine.inputs import Inputs
from dagwright.engine.journal import Journal
from dagwright.engine.run_creation import RunCreator
from dagwright.engine.runs import Runs
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagState, DagWait, Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.engine.work_queue import WorkQueue
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import DAG_NOT_FOUND, Phase
from dagwright.store import queries
from dagwright.templates.renderer import Renderer


class _Request(NamedTuple):
    dag: DagState
    conf: dict[str, Any]
    logical_date: datetime | None
    waits: bool


@dataclass(slots=True, eq=False)
class _Link:
    """From an instance to the run that it waits for. It is one of the instance's waits."""

    parent: Run
    instance: Instance
    child: Run
    links: dict[Run, "_Link"]

    def cancel(self) -> None:
        self.parent.children.pop(self.child, None)
        self.links.pop(self.child, None)


class TriggerExecutor(WaitingExecutor):
    def __init__(
        self,
        tries: Tries,
        waiting: Waiting,
        inputs: Inputs,
        now: Clock,
        catalog: Catalog,
        runs: Runs,
        creator: RunCreator,
        chains: Chains,
        renderer: Renderer,
        journal: Journal,
        queue: WorkQueue,
        signals: Signals,
    ) -> None:
        super().__init__(tries, waiting, inputs, now)
        self._catalog, self._runs, self._creator, self._chains = catalog, runs, creator, chains
        self._renderer, self._journal, self._queue = renderer, journal, queue
        self._links: dict[Run, _Link] = {}
        """By child."""
        signals.run_finished.connect(self._child_finished)

    def start(self, run: Run, instance: Instance) -> None:
        if instance.in_try and instance.child:
            self._wait(run, instance, "WaitingForRun", instance.message)
            self._follow(run, instance, instance.child)
        else:
            self._waiting.prepare(
                run, instance, partial(self._check, run, instance), partial(self._begin, run, instance)
            )

    def interrupt(self, run: Run, instance: Instance) -> None:
        if instance.in_try and (child := self._runs.live.get(instance.child or 0)):
            self._runs.request_stop(child, Stop.CANCELLED)

    async def _check(self, run: Run, instance: Instance) -> _Request:
        trigger = (await self._inputs.render(run, instance))[0].trigger
        assert trigger
        dag = self._catalog.find(run.namespace, trigger.dag)
        if dag is None or dag.summary is None:
            cause = f": {dag.problem.message}" if dag and dag.problem else ""
            raise TaskError(DAG_NOT_FOUND, f'There is no valid Dag "{trigger.dag}" in this namespace{cause}')
        conf = {} if trigger.params is None else trigger.params
        if not isinstance(conf, dict):
            raise TaskError("InvalidParams", f"trigger.params must be an object, not {type(conf).__name__}")
        spec = (await self._catalog.plan(dag.summary.version)).spec
        try:
            await self._renderer.check_params(spec, conf, run.dag.owner)
            date = parse_logical_date(str(trigger.logical_date), spec.time_zone) if trigger.logical_date else None
        except (InvalidError, ValueError) as error:
            raise TaskError("InvalidParams", f"Cannot start {trigger.dag}: {error}") from None
        return _Request(dag, conf, date, trigger.wait)

    def _begin(self, run: Run, instance: Instance, request: _Request) -> None:
        dag, now = request.dag, datetime.fromtimestamp(self._now(), UTC)
        if excess := self._runs.excess_of_pending(run.namespace, request.conf):
            raise excess
        try:
            depth, origin = self._chains.deeper(run.record), self._chains.extend(origin_of(run.record), dag.record.name)
        except TaskError as error:
            self._catalog.note_problem(run.dag, error)
            raise
        self._tries.begin(run, instance)
        name = f"{kube_name(dag.record.name, 52)}-{digest(run.record.uid, *instance.key, instance.tries)}"
        date = request.logical_date or now
        fields = {"conf": request.conf, "logical_date": date, "depth": depth, "origin": origin}
        child = self._creator.create(dag, name, RunType.TRIGGERED, manual_interval(dag.timetable, date, now), **fields)
        transitions.link_child(instance, child.record.id)
        if request.waits:
            self._wait(run, instance, "WaitingForRun", f"Waits for the run {name}")
            self._follow(run, instance, child.record.id)
        else:
            self._tries.succeed(run, instance, name)

    def _follow(self, run: Run, instance: Instance, child_id: int) -> None:
        child = self._runs.live.get(child_id)
        if child and not child.finished:
            link = self._links[child] = _Link(run, instance, child, self._links)
            run.children[child] = None
            run.hold(instance).extend((link, DagWait(run, child.dag)))
            self._queue.reconcile(child.dag)  # The child may now be one that can never start.
        else:
            read = partial(self._journal.call, queries.run_by_id, child_id)
            self._waiting.after(run, instance, read, partial(self._take_result, run, instance))

    def _child_finished(self, child: Run) -> None:
        if link := self._links.get(child):
            link.cancel()
            step = partial(self._take_result, link.parent, link.instance, child.record)
            self._waiting.add_step(link.parent, link.instance, step)

    def _take_result(self, run: Run, instance: Instance, child: RunRecord | None) -> None:
        if child is None:
            raise TaskError("TriggeredRunFailed", "The history of the run that this task started is gone")
        if child.finished_at is None:  # An action has just taken it up again.
            self._follow(run, instance, child.id)
        elif child.phase is Phase.SUCCEEDED:
            self._tries.succeed(run, instance, child.name)
        else:
            raise TaskError(f"TriggeredRun{child.phase}", f"The run {child.name}: {child.message}")
