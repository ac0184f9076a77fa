"""Looks at the runs that a `wait.dag` task, or a sensor in a pod, waits for. It only reads."""

from dataclasses import dataclass
from datetime import datetime

from dagwright.core.failures import TaskError
from dagwright.core.names import kube_name
from dagwright.core.other_runs import RUN_STATES, end_of_wait, members_of
from dagwright.core.outcomes import Report
from dagwright.core.trigger_rules import summary
from dagwright.engine.background import Background
from dagwright.engine.catalog import Catalog
from dagwright.engine.reading import SharedReads
from dagwright.engine.run_status import rfc3339
from dagwright.engine.state import DagState, Run
from dagwright.resources.kinds import OtherDag, as_texts
from dagwright.resources.problems import suggestion
from dagwright.resources.status import DAG_NOT_FOUND
from dagwright.resources.values import parse_duration, parse_time
from dagwright.store import other_runs

# Dates times tasks, in one look at the database.
_MOST_AWAITED = 20_000


@dataclass(frozen=True, slots=True)
class Awaited:
    namespace: str
    settings: OtherDag
    dates: tuple[datetime, ...]
    tasks: tuple[str, ...]
    """Empty for a whole run, and for a group."""

    def __str__(self) -> str:
        other, more = self.settings, len(self.dates) - 1
        what = ", ".join(self.tasks[:5]) + ", ..." * (len(self.tasks) > 5) or other.group
        dates = f"{rfc3339(self.dates[0]) if self.dates else 'no date'}{f' and {more} more' * (more > 0)}"
        return f"{f'{what} of ' if what else ''}the run of {other.name} for {dates}"


def awaited_by(run: Run, other: OtherDag) -> Awaited:
    """`other` is rendered. Raises TaskError."""
    assert run.record.logical_date
    try:
        offset = parse_duration(other.offset.removeprefix("-"))
        dates = [run.record.logical_date + (offset if other.offset.startswith("-") else -offset)]
        if other.logical_dates is not None:
            dates = [parse_time(text, run.plan.spec.time_zone) for text in as_texts(other.logical_dates)]
    except (ValueError, OverflowError) as error:
        raise TaskError("InvalidWait", str(error)) from None
    tasks = as_texts(other.tasks if other.task is None else other.task)
    return Awaited(run.namespace, other, tuple(dict.fromkeys(dates)), tuple(dict.fromkeys(tasks)))


class OtherDags:
    def __init__(self, catalog: Catalog, reads: SharedReads, background: Background) -> None:
        self._catalog, self._reads, self._background = catalog, reads, background

    def find(self, awaited: Awaited) -> DagState | None:
        return self._catalog.find(awaited.namespace, awaited.settings.name)

    async def look(self, awaited: Awaited, is_first: bool = True) -> Report | None:
        """How the wait ends, or None if it goes on. Raises TaskError."""
        other, dag = awaited.settings, self.find(awaited)
        if other.must_exist and is_first:
            await self._check_existence(awaited, dag)
        tasks = awaited.tasks if other.group is None else await self._members(dag, other.group)
        if len(tasks) * len(awaited.dates) > _MOST_AWAITED:
            message = f"One task may wait for {_MOST_AWAITED:,} tasks over all its dates. Wait for the last ones only"
            raise TaskError("InvalidWait", message)
        name = dag.record.name if dag else kube_name(other.name, 253)
        runs = (await self._reads.call(other_runs.standings, awaited.namespace, name, awaited.dates, tasks)).values()
        seen: set[str] = set()
        is_complete = len(runs) == len(awaited.dates)
        for run in runs:
            if not tasks and other.group is None:
                seen.add(RUN_STATES[run.phase])
            else:
                seen |= {summary(run.states)} if other.task and run.states else run.states
                # A run may be older than some of a group's tasks.
                is_complete &= run.tasks >= (len(awaited.tasks) or 1)
        return end_of_wait(other, seen, is_complete, str(awaited))

    async def _check_existence(self, awaited: Awaited, dag: DagState | None) -> None:
        name = awaited.settings.name
        if dag is None or dag.summary is None:
            raise TaskError(DAG_NOT_FOUND, f'There is no valid Dag "{name}" in this namespace')
        known = (await self._catalog.plan(dag.summary.version)).tasks if awaited.tasks else {}
        if (task := next((each for each in awaited.tasks if each not in known), None)) is not None:
            hint = suggestion(task[:250], list(known)[:100])
            raise TaskError("NoSuchTask", f'The Dag {name} has no task "{task[:250]}".{hint}')

    async def _members(self, dag: DagState | None, group: str) -> tuple[str, ...]:
        """In the Dag as it is now."""
        if dag is None or dag.summary is None:
            return ()
        plan = await self._catalog.plan(dag.summary.version)
        if not (members := await self._background.compute(len(plan.tasks), members_of, plan, group)):
            raise TaskError("NoSuchGroup", f'The Dag {dag.record.name} has no task in a group "{group[:250]}"')
        return members
