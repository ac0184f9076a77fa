"""The facts about a try that lie outside its run, and filling in its templates with them."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from dagwright.core.context import Facts
from dagwright.core.facts import gather_facts, times_of
from dagwright.core.failures import TaskError
from dagwright.core.lookups import Lookups
from dagwright.core.plan import Expansion
from dagwright.core.records import INTERVAL_RUNS, UNMAPPED, Instance
from dagwright.core.timetable import Timetable
from dagwright.engine.state import Run
from dagwright.engine.xcoms import RunLookups
from dagwright.resources.task import Task
from dagwright.templates.renderer import Renderer

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


# Every try of a run asks the same, and a search of a cron line costs as much as the rest of its facts.
_following = lru_cache(maxsize=1024)(Timetable.after)


async def facts_of(engine: "Engine", run: Run, instance: Instance) -> Facts:
    previous = await engine.successes.before(run)
    if instance.map_index != UNMAPPED and run.plan.expansions.get(instance.task) not in run.items:
        raise TaskError("NotLive", "The task has been cleared, and its items are gone")
    return gather_facts(
        run.record,
        run.progress,
        instance,
        item=None
        if instance.map_index == UNMAPPED
        else run.items[run.plan.expansions[instance.task]][instance.map_index],
        is_latest=_is_latest(run, engine.background.now()),
        previous_success=times_of(previous) if previous else None,
    )


async def rendered(engine: "Engine", run: Run, instance: Instance) -> tuple[Task, Facts]:
    facts, lookups = await facts_of(engine, run, instance), RunLookups(engine, run, instance)
    return await engine.renderer.render(run.plan.tasks[instance.task], run.plan.spec, facts, lookups, run.owner), facts


async def lists_of(
    renderer: Renderer, expansion: Expansion, facts: Facts, lookups: Lookups, owner: str
) -> tuple[Any, Any]:
    """The expansion's `expand` and `expandItems`, evaluated."""
    if expansion.source.expand is None:
        return None, await renderer.evaluate(expansion.source.expand_items, facts, lookups, owner)
    lists = sorted(expansion.source.expand.items())  # The order that Kubernetes gives them.
    return {name: await renderer.evaluate(value, facts, lookups, owner) for name, value in lists}, None


def _is_latest(run: Run, now: float) -> bool:
    if run.record.run_type not in INTERVAL_RUNS or run.dag.timetable is None:
        return True
    following = _following(run.dag.timetable, run.record.interval_end)
    return following is None or following.run_after.timestamp() > now
