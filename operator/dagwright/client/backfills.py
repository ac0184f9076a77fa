"""The Backfills of a cluster's namespace."""

import asyncio
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from dagwright.api.actions import Created, Done
from dagwright.api.backfills import (
    BackfillPage,
    BackfillPreview,
    BackfillRange,
    BackfillRow,
    ChangeBackfill,
    CreateBackfill,
    GetBackfill,
    ListBackfills,
    ListCoveringRuns,
    ListRemovedDates,
    PlannedInterval,
    PreviewBackfill,
)
from dagwright.api.errors import ConflictError, MissingError, RefusedError
from dagwright.api.runs import RunRow
from dagwright.client import creating
from dagwright.client.base import History
from dagwright.client.creating import ParamCheck
from dagwright.client.resources import Resources, is_observed, names_of
from dagwright.core.backfilling import backfill_intervals, should_run
from dagwright.core.failures import TaskError
from dagwright.core.timetable import Interval
from dagwright.kube.objects import Object
from dagwright.resources.backfill import BackfillSpec
from dagwright.resources.base import REQUESTED_BY_ANNOTATION
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import BackfillStatus
from dagwright.resources.values import parse_time


async def create_backfill(resources: Resources, check: ParamCheck, request: CreateBackfill) -> Created:
    dag = await resources.dag(request.dag)
    given = _spec(request, dag)
    dag_spec = await _checked_dag(resources.namespace, dag, check, request.params)
    await asyncio.to_thread(_intervals, BackfillSpec.model_validate(given), dag_spec, None)
    defining = "start", "end", "params"
    return await creating.create(resources, "backfills", request.name, {}, given, names_of(dag), defining)


async def preview_backfill(
    resources: Resources, history: History, check: ParamCheck, query: PreviewBackfill
) -> BackfillPreview:
    dag = await resources.dag(query.dag)
    spec = BackfillSpec.model_validate(_spec(query, dag))
    dag_spec = await _checked_dag(resources.namespace, dag, check, query.params)
    found = await asyncio.to_thread(lambda: list(islice(_intervals(spec, dag_spec, query.since), query.limit + 1)))
    removed = await history(ListRemovedDates(dag=spec.dag))
    known, exhausted, planned = deque[RunRow](), False, []
    for interval in found[: query.limit]:
        date = interval.logical_date
        while known and known[0].logical_date and known[0].logical_date < date:
            known.popleft()
        if not (known or exhausted):
            known.extend((await history(ListCoveringRuns(dag=spec.dag, first=date))).runs)
            exhausted = not known
        existing = known[0] if known and known[0].logical_date == date else None
        try:
            will_run = should_run(spec, date, existing.phase if existing else None, removed)
        except TaskError as error:
            raise ConflictError(error.message) from None
        planned.append(PlannedInterval(date, interval.end, existing, will_run))
    following = found[-1].logical_date if len(found) > query.limit else None
    return BackfillPreview(planned, dag_spec.schedule_zone, following)


async def list_backfills(resources: Resources, query: ListBackfills) -> BackfillPage:
    found = await resources.all("backfills", _row)
    if query.dag is not None:
        try:
            names = names_of(await resources.dag(query.dag))
        except MissingError:
            names = {query.dag}
        found = [each for each in found if each.dag in names]
    found = sorted(found, key=lambda each: each.created_at, reverse=True)
    return BackfillPage(found[query.offset : query.offset + query.limit], len(found))


async def get_backfill(resources: Resources, query: GetBackfill) -> BackfillRow:
    return _row(await resources.get("backfills", query.backfill))


async def change_backfill(resources: Resources, request: ChangeBackfill) -> Done:
    if request.suspend is None:
        await resources.set("backfills", request.backfill, cancel=True)
        return Done("Cancelling, with its unfinished runs.")
    await resources.set("backfills", request.backfill, suspend=request.suspend)
    return Done("Suspended. Runs that have started go on." if request.suspend else "Resumed.")


async def _checked_dag(namespace: str, dag: Object, check: ParamCheck, params: Object) -> DagSpec:
    spec = await creating.spec_of(dag)
    await creating.check_params(check, spec, params, f"{namespace}/{dag['metadata']['name']}")
    return spec


def _spec(request: BackfillRange[Created] | BackfillRange[BackfillPreview], dag: Object) -> Object:
    given = request.model_dump(include=set(BackfillRange.model_fields), exclude_defaults=True)
    return given | {"dag": dag["metadata"]["name"]}


def _intervals(spec: BackfillSpec, dag: DagSpec, since: datetime | None) -> Iterator[Interval]:
    try:
        return backfill_intervals(spec, dag.schedule, dag.time_zone, datetime.now(UTC), since)
    except InvalidError as error:
        raise RefusedError.of(error.problems) from None


def _row(backfill: Object) -> BackfillRow:
    metadata, spec = backfill["metadata"], backfill["spec"]
    return BackfillRow(
        name=metadata["name"],
        uid=metadata["uid"],
        dag=spec["dag"],
        start=spec["start"],
        end=spec["end"],
        rerun=spec.get("rerun", "none"),
        suspended=spec.get("suspend", False),
        cancelled=spec.get("cancel", False),
        requested_by=metadata.get("annotations", {}).get(REQUESTED_BY_ANNOTATION, ""),
        created_at=parse_time(metadata["creationTimestamp"]).timestamp(),
        status=BackfillStatus.model_validate(backfill.get("status", {})),
        observed=is_observed(backfill),
    )
