"""Which part of the engine hears of each kind of resource, and how one that cannot be applied is marked Stalled."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from dagwright.core.failures import INTERNAL_ERROR, TaskError
from dagwright.engine.engine import Engine
from dagwright.engine.ports import Ref
from dagwright.engine.reporting import condition, stalled
from dagwright.engine.state import Subject
from dagwright.kube.isolation import isolated
from dagwright.kube.mirroring import Kind
from dagwright.kube.objects import Object, key_of
from dagwright.kube.parsing import ObjectParser, parse_notify, parse_status
from dagwright.resources.asset_update import AssetUpdate
from dagwright.resources.backfill import Backfill
from dagwright.resources.base import INITIAL, VARIABLES_LABEL, Metadata, Model
from dagwright.resources.dag import Dag
from dagwright.resources.dagrun import DagRun
from dagwright.resources.notifier import Notifier
from dagwright.resources.pool import Pool
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import FINISHED, DagRunStatus, DagStatus, Phase, Status
from dagwright.resources.task_template import TaskTemplate

_ANY_TEMPLATE = "tasktemplates", None
_UNFINISHED = ",".join(f"status.phase!={phase}" for phase in sorted(FINISHED))


def kinds(engine: Engine, parser: ObjectParser) -> list[Kind]:
    """In the order in which a starting engine needs them."""

    def custom_resource(
        model: type[Model],
        apply: Callable[[Any], Awaitable[None]],
        gone: Callable[[Metadata], Awaitable[None]],
        **options: Any,
    ) -> Kind:
        async def parse_and_apply(body: Object) -> None:
            try:
                manifest = await parser.parse(model, body)
            except InvalidError as error:
                _refuse(engine, model, body, str(error))
            else:
                await apply(manifest)

        return Kind(f"{model.__name__.lower()}s", parse_and_apply, gone, partial(_stall, engine, model), **options)

    def its_dag(body: Object) -> list[tuple[str, str | None]]:
        """Checking an edit of a Dag takes time, and a run that is asked for after it must not get the old version."""
        asked = body.get("spec", {}).get("dag", "")
        found = engine.catalog.find(key_of(body)[0], asked)
        return [_ANY_TEMPLATE, ("dags", found.record.name if found else asked)]

    return [
        _variables(engine),
        custom_resource(Pool, engine.capacity.apply, engine.capacity.gone),
        custom_resource(Notifier, engine.audience.apply, engine.audience.gone),
        custom_resource(TaskTemplate, engine.templates.apply, engine.templates.gone),
        custom_resource(
            Dag,
            engine.dags.apply,
            engine.dags.gone,
            labelled=engine.dags.note_labels,
            refers_to=lambda _: [_ANY_TEMPLATE],
        ),
        custom_resource(
            DagRun,
            engine.dagruns.apply,
            engine.dagruns.gone,
            unfinished=_UNFINISHED,
            created=engine.dagruns.created_unseen,
            refers_to=its_dag,
        ),
        custom_resource(Backfill, engine.backfills.apply, engine.backfills.gone, refers_to=its_dag),
        custom_resource(
            AssetUpdate,
            engine.asset_updates.apply,
            engine.asset_updates.gone,
            unfinished=_UNFINISHED,
            refers_to=lambda _: [("dags", None)],  # Any Dag that was applied before it may wait for its asset.
        ),
    ]


def _variables(engine: Engine) -> Kind:
    async def apply(body: Object) -> None:
        is_initial = (body["metadata"].get("labels") or {}).get(VARIABLES_LABEL) == INITIAL
        engine.variables.apply(*key_of(body), body.get("data") or {}, is_initial)

    async def gone(metadata: Metadata) -> None:
        engine.variables.remove(metadata.namespace, metadata.name)

    def failed(body: Object, cause: str) -> None:
        """A ConfigMap has no status, so it gets only an Event."""
        engine.reporter.announce(_ref("ConfigMap", body), INTERNAL_ERROR, cause, warning=True)

    return Kind("configmaps", apply, gone, failed, label=VARIABLES_LABEL)


def _refuse(engine: Engine, model: type[Model], body: Object, problem: str) -> None:
    """Reports a spec that the CRD's schema accepts and the model does not."""
    metadata, shown = Metadata.model_validate(body["metadata"]), parse_status(model, body)
    if model is TaskTemplate:
        engine.templates.withdraw(metadata)
    if isinstance(shown, DagStatus):
        engine.dags.refuse(metadata, shown, parse_notify(body), problem)
    elif model is AssetUpdate:
        engine.asset_updates.refuse(metadata, shown, "InvalidSpec", problem)
    elif shown.observed_generation != metadata.generation:
        status = Status(conditions=stalled("InvalidSpec", problem))
        if model is DagRun:  # The fields that can be wrong are immutable, so the run can never start.
            finished = condition("Finished", True, "InvalidSpec", problem)
            status = DagRunStatus(conditions=[*status.conditions, finished], phase=Phase.FAILED)
            if isinstance(shown, DagRunStatus) and shown.phase not in FINISHED:
                engine.notifications.run_refused(metadata.namespace, body["spec"]["dag"][:253], metadata.name, problem)
        ref = _ref(model.__name__, body)
        engine.reporter.touch(ref, Subject(generation=metadata.generation), lambda: status)
        engine.reporter.announce(ref, "InvalidSpec", problem, warning=True)


def _stall(engine: Engine, model: type[Model], body: Object, cause: str) -> None:
    """Reports an unexpected error. The rest of the status stays, since an edit or a restart tries the object again."""
    metadata, shown = Metadata.model_validate(body["metadata"]), parse_status(model, body)
    if model is TaskTemplate:
        engine.templates.withdraw(metadata)
    if isinstance(shown, DagStatus):
        # So that no run starts from an earlier version. This may meet the same error again.
        with isolated(f"withdraw the Dag {metadata.namespace}/{metadata.name}"):
            seen = shown.model_copy(update={"observed_generation": metadata.generation})
            engine.dags.refuse(metadata, seen, parse_notify(body), cause, INTERNAL_ERROR)
    elif model is Backfill:
        engine.backfills.note_unreadable(metadata)
    elif model is DagRun and engine.dagruns.fail_unreadable(metadata, TaskError(INTERNAL_ERROR, cause)):
        return
    ref, status = _ref(model.__name__, body), shown.model_copy(update={"conditions": stalled(INTERNAL_ERROR, cause)})
    engine.reporter.touch(ref, Subject(generation=metadata.generation, shown=shown), lambda: status)
    engine.reporter.announce(ref, INTERNAL_ERROR, cause, warning=True)


def _ref(kind: str, body: Object) -> Ref:
    return Ref(kind, *key_of(body), body["metadata"]["uid"])
