"""Starting a run of another Dag, for a `trigger` task or for a task's code.

`check` reads, and `start` then decides within a step. So the run is in one commit with whatever its caller notes.
"""

import json
from datetime import UTC, datetime
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from dagwright.core import run_ids
from dagwright.core.chains import Chains, origin_of
from dagwright.core.failures import TaskError
from dagwright.core.names import digest, kube_name
from dagwright.core.records import Instance, RunRecord, RunType, Stop
from dagwright.core.timetable import Interval, manual_interval, parse_logical_date
from dagwright.engine.artifacts import grant
from dagwright.engine.background import Clock
from dagwright.engine.catalog import Catalog
from dagwright.engine.journal import Journal
from dagwright.engine.run_creation import RunCreator
from dagwright.engine.runs import Runs
from dagwright.engine.state import DagState, Run
from dagwright.resources.dag import DagSpec
from dagwright.resources.kinds import Trigger
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import DAG_NOT_FOUND
from dagwright.store import other_runs
from dagwright.templates.renderer import Renderer

RUN_EXISTS = "RunExists"


class Request(NamedTuple):
    trigger: Trigger
    dag: DagState
    spec: DagSpec
    name: str
    conf: dict[str, Any]
    logical_date: datetime | None
    identities: list[object]
    """What another run may not share with the new one: its id and its logical date."""
    existing: RunRecord | None
    """The run that the database had with one of those, or with the name."""
    newest_then: int
    """The id of the last run that had been triggered when the database was asked."""


class StillRunningError(TaskError):
    """The run to reset has been told to stop. Ask again once it has."""

    def __init__(self, run: Run) -> None:
        super().__init__("Unavailable", f"The run {run.record.name} is being stopped, in order to run it again")
        self.run = run


class Triggers:
    def __init__(
        self,
        catalog: Catalog,
        runs: Runs,
        creator: RunCreator,
        chains: Chains,
        renderer: Renderer,
        journal: Journal,
        now: Clock,
    ) -> None:
        self._catalog, self._runs, self._creator, self._chains = catalog, runs, creator, chains
        self._renderer, self._journal, self._now = renderer, journal, now
        self._recent: WeakValueDictionary[tuple[DagState, object], Run] = WeakValueDictionary()
        """For the runs that are made between another request's `check` and its `start`."""
        self._newest = 0

    async def check(self, run: Run, instance: Instance, trigger: Trigger, nonce: str | None = None) -> Request:
        """`trigger` is rendered. The requests of a try that have the same `nonce` get one run. Raises TaskError."""
        dag = self._catalog.find(run.namespace, trigger.dag)
        if dag is None or dag.summary is None:
            cause = f": {dag.problem.message}" if dag and dag.problem else ""
            raise TaskError(DAG_NOT_FOUND, f'There is no valid Dag "{trigger.dag}" in this namespace{cause}')
        if trigger.fail_if_suspended and dag.summary.suspend:
            raise TaskError("DagSuspended", f"The Dag {trigger.dag} is suspended, so no run of it is started")
        conf = {} if trigger.params is None else trigger.params
        if not isinstance(conf, dict):
            raise TaskError("InvalidParams", f"trigger.params must be an object, not {type(conf).__name__}")
        spec = (await self._catalog.plan(dag.summary.version)).spec
        try:
            await self._renderer.check_params(spec, conf, run.dag.owner)
            date = parse_logical_date(str(trigger.logical_date), spec.time_zone) if trigger.logical_date else None
        except (InvalidError, ValueError) as error:
            raise TaskError("InvalidParams", f"Cannot start {trigger.dag}: {error}") from None
        try_number = instance.tries + (not instance.in_try)
        suffix = digest(run.record.uid, *instance.key, try_number, *filter(None, [nonce]))
        name, newest, call = f"{kube_name(dag.record.name, 52)}-{suffix}", self._newest, self._journal.call
        identities: list[object] = [name] if nonce else []
        existing = await call(other_runs.run_with_id, *dag.key, name) if nonce else None
        if (trigger.run_id or (trigger.if_exists and date)) and not existing:
            identities += filter(None, (trigger.run_id, date))
            existing = await call(other_runs.existing_run, *dag.key, trigger.run_id, date)
        return Request(trigger, dag, spec, name, conf, date, identities, existing, newest)

    def start(self, run: Run, request: Request) -> RunRecord:
        """Raises TaskError, and has then started nothing."""
        dag, existing = request.dag, self._existing(request)
        if existing and existing.name == request.name:
            return existing
        if existing:
            self._make_way(run, request.trigger, existing)
        now = datetime.fromtimestamp(self._now(), UTC)
        date, conf, given_id = request.logical_date or now, request.conf, request.trigger.run_id or None
        if existing:
            date, conf, given_id = existing.logical_date or date, existing.conf, existing.run_id
        interval = manual_interval(dag.timetable, date, now)
        if existing and existing.interval_start and existing.interval_end:
            interval = Interval(existing.interval_start, existing.interval_end, now)
        if excess := self._runs.excess_of_pending(run.namespace, conf):
            raise excess
        try:
            depth, origin = self._chains.deeper(run.record), self._chains.extend(origin_of(run.record), dag.record.name)
        except TaskError as error:
            self._catalog.note_problem(run.dag, error)
            raise
        fields = {"conf": conf, "logical_date": date, "given_id": given_id, "depth": depth, "origin": origin}
        child = self._creator.create(dag, request.name, RunType.TRIGGERED, interval, **fields)
        child.record.given_id = run_ids.given_id(child.record, request.spec)
        self._newest = child.record.id
        grant(self._journal, child.record, run.record, json.dumps(request.conf), self._now())
        self._recent.update({(dag, identity): child for identity in request.identities})
        return child.record

    def _existing(self, request: Request) -> RunRecord | None:
        recent = (self._recent.get((request.dag, identity)) for identity in request.identities)
        return next((run.record for run in recent if run and run.record.id > request.newest_then), request.existing)

    def _make_way(self, run: Run, trigger: Trigger, existing: RunRecord) -> None:
        if trigger.if_exists != "reset":
            what = f"the id {trigger.run_id}" if existing.run_id == trigger.run_id else "that logical date"
            advice = (
                "" if trigger.if_exists == "skip" else ". To run it again, set ifExists: reset (reset_dag_run=True)"
            )
            raise TaskError(RUN_EXISTS, f"The run {existing.name} has {what} already{advice}")
        if existing.id == run.record.id:
            raise TaskError(RUN_EXISTS, "A run cannot reset itself. Give the new one another id and logical date")
        if (live := self._runs.live.get(existing.id)) and not live.finished:
            self._runs.request_stop(live, Stop.CANCELLED)
            raise StillRunningError(live)
