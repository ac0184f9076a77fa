"""Follows the Dag resources: checks each one, stores its version, and tells the other parts."""

import math
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from dagwright.core.admission import Admission
from dagwright.core.chains import CYCLE_LIMIT, TOO_DEEP, origin_of
from dagwright.core.doubts import doubts_about
from dagwright.core.failures import TaskError
from dagwright.core.records import DagRecord
from dagwright.core.summaries import summarize
from dagwright.core.task_templates import SharedTask, used_by
from dagwright.core.timetable import Timetable
from dagwright.core.versions import version_of
from dagwright.engine.background import Background
from dagwright.engine.catalog import DOUBTFUL, TEMPLATE_CHANGED, Catalog
from dagwright.engine.checking import check_dag, fitting_rules
from dagwright.engine.journal import Journal
from dagwright.engine.reporting import Pace, Reporter
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagState, Run
from dagwright.engine.task_templates import TaskTemplates
from dagwright.resources.base import Metadata
from dagwright.resources.dag import Dag, DagSpec
from dagwright.resources.notifier import Notify
from dagwright.resources.problems import InvalidError
from dagwright.resources.settings import Settings
from dagwright.resources.status import DagStatus
from dagwright.resources.values import APPLIED, format_time, parse_time
from dagwright.templates.renderer import Renderer

_BYTES_OF_A_VALUE = 20
_MOST_LABELS = 64


class Dags:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        templates: TaskTemplates,
        renderer: Renderer,
        admission: Admission,
        journal: Journal,
        reporter: Reporter,
        signals: Signals,
        background: Background,
    ) -> None:
        self._settings, self._catalog, self._renderer, self._admission = settings, catalog, renderer, admission
        self._journal, self._reporter, self._signals, self._background = journal, reporter, signals, background
        self._templates = templates
        signals.run_started.connect(self._note_start)
        signals.run_finished.connect(self._note_result)

    def forget_missing(self, unseen: Collection[str]) -> None:
        """Notes the Dags that were deleted while no operator ran."""
        for dag in list(self._catalog.all.values()):
            if dag.record.version and not dag.uid and dag.namespace not in unseen:
                self._retire(dag)

    async def apply(self, manifest: Dag) -> None:
        metadata, spec = manifest.metadata, manifest.spec
        self._catalog.named(metadata.namespace, metadata.name).is_trial = spec.trial
        # Noted first, so that a template which changes during the check has the Dag applied once more.
        uses = self._catalog.named(metadata.namespace, metadata.name).uses = used_by(spec)
        templates = self._templates.of(metadata.namespace) if uses else {}
        try:
            plan = await check_dag(manifest, self._settings, self._renderer, self._background.in_thread, templates)
        except InvalidError as error:
            reason = "InvalidSpec" if all(name in templates for name in uses) else "TemplateNotFound"
            self.refuse(metadata, manifest.status, spec.notify, str(error), reason)
            return
        version = await self._background.compute(len(plan.tasks) + plan.edge_count, version_of, plan)
        doubts = await self._background.compute(len(version.spec) // _BYTES_OF_A_VALUE, doubts_about, spec)
        most, known = self._settings.limits.dags_per_namespace, self._catalog.named(metadata.namespace, metadata.name)
        if known.record.version is None and self._catalog.accepted[metadata.namespace] >= most:
            message = f"The namespace has {most:,} Dags (limits.dagsPerNamespace). Delete some, and create this again"
            self.refuse(metadata, manifest.status, spec.notify, message, "TooManyDags")
            return
        dag = self._take(metadata, manifest.status, spec.notify)
        record = dag.record
        record.scheduled_since = _scheduled_since(manifest, record, self._background.now())
        if record.version != version.digest:
            self._catalog.set_version(dag, version.digest)
            self._journal.save(version)
        dag.awaits_resume = _awaits_resume(spec, dag.awaits_resume)
        self._catalog.set_summary(dag, summarize(plan, version.digest, bool(dag.awaits_resume)))
        self._catalog.cache(version.digest, plan)
        dag.problem, dag.doubts = _cycle_shown_in(manifest), doubts
        if doubts and manifest.status.observed_generation != metadata.generation:
            self._reporter.announce(dag.ref, DOUBTFUL, doubts, warning=True)
        self._note_templates(dag, {name: templates[name] for name in uses})
        if spec.schedule:
            since = datetime.fromtimestamp(record.scheduled_since or self._background.now(), UTC)
            dag.timetable = Timetable(spec.schedule, spec.time_zone, since)
        self._admission.resize(dag.pods, spec.max_active_tasks or math.inf)
        self._changed(dag)

    def note_labels(self, metadata: dict[str, Any]) -> None:
        dag, version = self._catalog.named(metadata["namespace"], metadata["name"]), int(metadata["resourceVersion"])
        if version > dag.labels_version:
            dag.labels, dag.labels_version = dict(islice((metadata.get("labels") or {}).items(), _MOST_LABELS)), version

    def refuse(
        self, metadata: Metadata, status: DagStatus, notify: Sequence[Notify], problem: str, reason: str = "InvalidSpec"
    ) -> None:
        """A broken Dag starts nothing, not even in its last good version. Runs that have started go on."""
        dag = self._take(metadata, status, notify)
        dag.problem = TaskError(reason, problem)
        if status.observed_generation != metadata.generation or dag.uses:
            self._reporter.announce(dag.ref, reason, problem, warning=True)
        self._changed(dag)

    def stall(self, dag: DagState, error: TaskError) -> None:
        """After an unexpected error the Dag counts as broken, until it is edited or the operator restarts."""
        if dag.summary:
            self._reset(dag)
            dag.problem = error
            self._reporter.announce(dag.ref, error.reason, error.message, warning=True)
            self._changed(dag)

    async def gone(self, metadata: Metadata) -> None:
        dag = self._catalog.all.get((metadata.namespace, metadata.name))
        if dag and dag.uid == metadata.uid:
            self._retire(dag)

    def _take(self, metadata: Metadata, status: DagStatus, notify: Sequence[Notify]) -> DagState:
        dag = self._catalog.named(metadata.namespace, metadata.name)
        self._reset(dag)
        if dag.uid != metadata.uid:
            dag.shown, dag.awaits_resume = status, status.awaits_resume
            dag.generation, dag.templates = status.observed_generation, status.templates
            dag.template_change = next(
                (each.message for each in status.conditions if each.type == TEMPLATE_CHANGED), ""
            )
        if dag.generation != metadata.generation:
            dag.templates, dag.template_change = None, ""
        dag.uid, dag.generation = metadata.uid, metadata.generation
        dag.notify, dag.undelivered = fitting_rules(notify), ""
        if status.watermark:  # The status remembers what an empty or older database does not.
            mirrored = parse_time(status.watermark)
            dag.record.watermark = max(dag.record.watermark or mirrored, mirrored)
        return dag

    def _note_templates(self, dag: DagState, templates: dict[str, SharedTask]) -> None:
        before, dag.templates = dag.templates or {}, {name: each.digest for name, each in templates.items()} or None
        if changed := [name for name, each in templates.items() if before.get(name) not in (None, each.digest)]:
            when = format_time(self._background.now())
            dag.template_change = (
                f"The TaskTemplate {', '.join(changed[:10])} changed at {when}. Runs that had started keep the old one"
            )
            self._reporter.announce(dag.ref, TEMPLATE_CHANGED, dag.template_change)

    def _reset(self, dag: DagState) -> None:
        self._catalog.set_summary(dag, None)
        dag.timetable = dag.next_run = dag.problem = None
        dag.doubts = ""

    def _retire(self, dag: DagState) -> None:
        self._reset(dag)
        self._catalog.set_version(dag, None)
        dag.uid = dag.record.asset_cursor = None
        dag.notify, dag.uses, dag.labels_version = (), (), 0
        self._changed(dag)

    def _changed(self, dag: DagState) -> None:
        self._journal.save(dag.record)
        self._catalog.report(dag)
        self._signals.dag_changed.send(dag)

    def _note_start(self, run: Run) -> None:
        """A run that comes from outside any cycle shows that the Dag works again."""
        if origin_of(run.record)["dags"].get(run.record.dag, 1) == 1:
            self._catalog.note_problem(run.dag, None)

    def _note_result(self, run: Run) -> None:
        if run.dag.uid:
            run.dag.record.last_run, run.dag.record.last_result = run.record.name, run.record.phase
            self._journal.save(run.dag.record)
            self._catalog.report(run.dag, Pace.GATHERING)


def _awaits_resume(spec: DagSpec, before: bool | None) -> bool | None:
    """Whether `startSuspended` holds the Dag back. `before` is the last answer.

    None while only `suspend` has kept the Dag from being active, so that `startSuspended` can take over from it.
    Such a manifest has no `suspend`, so applying it again neither conflicts with a resume nor undoes one.
    """
    if "suspend" in spec.model_fields_set and not spec.suspend:
        return False
    if before is not None:
        return before
    return None if spec.suspend and not spec.start_suspended else spec.start_suspended


def _scheduled_since(manifest: Dag, record: DagRecord, now: float) -> float | None:
    """When the Dag got a schedule with times. `record` is as it was before this manifest.

    `since: applied` must not move, or the runs that were due in between would be lost. So there the time outlasts
    a deletion and the loss of the database, and does not depend on when an operator first saw the Dag.
    """
    schedule, is_new = manifest.spec.schedule, record.version is None
    if schedule is None or not schedule.has_times or manifest.spec.trial:
        return None
    if schedule.since != APPLIED:
        return now if is_new else record.scheduled_since or now
    noted = (manifest.status.scheduled_since or manifest.metadata.creation_timestamp) if is_new else None
    return record.scheduled_since or (min(parse_time(noted).timestamp(), now) if noted else now)


def _cycle_shown_in(manifest: Dag) -> TaskError | None:
    """Only the status remembers across a restart that this very spec has run into the limit on cycles."""
    status = manifest.status
    shown = status.conditions if status.observed_generation == manifest.metadata.generation else []
    return next(
        (TaskError(each.reason, each.message) for each in shown if each.reason in (CYCLE_LIMIT, TOO_DEEP)), None
    )
