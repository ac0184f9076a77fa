"""Previewing, creating and following a Backfill."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime

from dagwright.client import creating
from dagwright.client.cluster import ClusterClient
from dagwright.client.errors import RefusedError, UnavailableError
from dagwright.client.resources import condition, is_observed
from dagwright.client.watching import OUTAGE_SECONDS, poll_interval
from dagwright.core.backfilling import RemovedSpan, backfill_intervals, should_run
from dagwright.core.failures import TaskError
from dagwright.core.timetable import Interval
from dagwright.kube.objects import Object
from dagwright.resources.backfill import BackfillSpec
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import FINISHED, BackfillStatus
from dagwright.store.history.views import RunPage, RunRow

_AFTER_A_STALL = "Its range cannot be changed, so for another range delete it and create a new one"


@dataclass(frozen=True)
class PlannedInterval:
    interval: Interval
    existing: RunRow | None
    will_run: bool


class BackfillDraft:
    """A Backfill that has been checked against its Dag."""

    def __init__(self, client: ClusterClient, dag: Object, spec: Object) -> None:
        self._client = client
        self._names = {dag["metadata"]["name"], dag["spec"].get("dagId", "")}
        self._given = creating.checked(BackfillSpec, spec | {"dag": dag["metadata"]["name"]})
        self._spec = BackfillSpec.model_validate(self._given)
        dag_spec = creating.spec_of(dag)
        creating.check_params(dag_spec, self._spec.params)
        try:
            self._intervals = backfill_intervals(self._spec, dag_spec.schedule, dag_spec.time_zone, datetime.now(UTC))
        except InvalidError as error:
            raise RefusedError("\n".join(map(str, error.problems))) from None

    async def preview(self) -> AsyncIterator[PlannedInterval]:
        """Each interval of the range, with the run that it already has and whether it would run again."""
        known: deque[RunRow] = deque()
        exhausted = False
        removed = await self._client.ask(list[RemovedSpan], "removed_dates", dag=self._spec.dag)
        for interval in self._intervals:
            while known and known[0].logical_date and known[0].logical_date < interval.logical_date:
                known.popleft()
            if not (known or exhausted):
                first = interval.logical_date.isoformat()
                known.extend((await self._client.ask(RunPage, "covering", dag=self._spec.dag, first=first)).runs)
                exhausted = not known
            existing = known[0] if known and known[0].logical_date == interval.logical_date else None
            try:
                will_run = should_run(self._spec, interval.logical_date, existing.phase if existing else None, removed)
            except TaskError as error:
                raise RefusedError(error.message) from None
            yield PlannedInterval(interval, existing, will_run)

    async def create(self, name: str | None) -> str:
        defining = "start", "end", "params"
        return await creating.create(self._client.resources, "backfills", name, {}, self._given, self._names, defining)


async def statuses(client: ClusterClient, name: str) -> AsyncIterator[BackfillStatus]:
    """Polls the Backfill, and yields its status until it has finished. Raises if it stalls."""
    began = last_success = time.monotonic()
    while True:
        try:
            found, last_success = await client.resources.get("backfills", name), time.monotonic()
        except UnavailableError:
            if time.monotonic() - last_success > OUTAGE_SECONDS:
                raise
        else:
            status = BackfillStatus.model_validate(found.get("status", {}))
            yield status
            if status.phase in FINISHED and is_observed(found):
                return
            if (stalled := condition(found, "Stalled")).get("status") == "True" and is_observed(found):
                raise RefusedError(f"The Backfill {name} has stalled. {stalled['message']}. {_AFTER_A_STALL}")
        await asyncio.sleep(poll_interval(time.monotonic() - began))
