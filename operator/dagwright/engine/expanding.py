"""Giving a mapped task or group its instances, once the memory budget has room for them."""

import json
from functools import partial
from typing import NamedTuple

from dagwright.core import transitions
from dagwright.core.failures import TaskError
from dagwright.core.footprints import footprint_of_items
from dagwright.core.mapping import Items
from dagwright.core.plan import Expansion
from dagwright.core.records import UNMAPPED, Instance, Value, ValueKind
from dagwright.engine.background import Background
from dagwright.engine.inputs import Inputs
from dagwright.engine.journal import Journal
from dagwright.engine.memory_budget import INSTANCE_LIMIT, RETRY_SECONDS, MemoryBudget
from dagwright.engine.quotas import Quotas
from dagwright.engine.reporting import Pace, Reporter
from dagwright.engine.runs import Runs
from dagwright.engine.state import Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.engine.work_queue import Pending
from dagwright.resources.settings import Limits
from dagwright.resources.status import State
from dagwright.store.changes import Changes, Write


class _Lists(NamedTuple):
    items: Items
    text: str
    footprint: int


class _MemoryWait:
    def __init__(self, run: Run) -> None:
        self._run = run
        run.lacks_memory += 1

    def cancel(self) -> None:
        self._run.lacks_memory -= 1


_FEWER_ITEMS = "(limits.mappedInstances). Let each item stand for a batch"


class Expander:
    def __init__(
        self,
        limits: Limits,
        budget: MemoryBudget,
        quotas: Quotas,
        runs: Runs,
        tries: Tries,
        waiting: Waiting,
        inputs: Inputs,
        journal: Journal,
        reporter: Reporter,
        background: Background,
    ) -> None:
        self._limits, self._budget, self._runs, self._tries = limits, budget, runs, tries
        self._waiting, self._inputs, self._journal = waiting, inputs, journal
        self._quotas, self._reporter, self._background = quotas, reporter, background

    def start(self, run: Run, expansion: Expansion) -> None:
        self._waiting.prepare(
            run, expansion, partial(self._evaluate, run, expansion), partial(self._admit, run, expansion)
        )

    async def _evaluate(self, run: Run, expansion: Expansion) -> _Lists:
        lists = await self._inputs.lists(run, expansion)
        count = Items(*lists).count
        if count > (most := self._limits.mapped_instances):
            raise TaskError("TooManyInstances", f"{count:,} items are over the limit of {most:,} {_FEWER_ITEMS}")
        if (size := count * len(expansion.members)) > (most := self._limits.active_instances):
            raise TaskError("TooManyInstances", f"The items make {size:,} instances, over the limit of {most:,}")
        text = await self._background.compute(count, json.dumps, lists)
        return _Lists(Items(*lists, len(text)), text, footprint_of_items(run.plan, expansion, count, len(text)))

    def _admit(self, run: Run, expansion: Expansion, lists: _Lists) -> Pending:
        if not lists.items.count:
            run.release(expansion)
            run.progress.abandon(expansion, State.SKIPPED, "NoItems", "There was nothing to map over")
            self._runs.touch(run)
            return None
        if not self._budget.has_room_to_expand(run, lists.footprint):
            self._wait_for_room(run, expansion, lists.footprint)
            return None
        group = run.values(ValueKind.EXPANSION, expansion.name, UNMAPPED)
        self._quotas.reserve(run.namespace, group, {"": lists.text})
        self._journal.put_value(group, "", Value(lists.text, self._background.now()))
        run.release(expansion)
        self._budget.charge_more(run, lists.footprint)
        self._explain(run, expansion)
        return self._expand(run, expansion, lists)

    def _wait_for_room(self, run: Run, expansion: Expansion, footprint: int) -> None:
        """The lists are not kept meanwhile, since they may be what takes the memory."""

        def look_again() -> None:
            if self._budget.has_room_to_expand(run, footprint):
                self.start(run, expansion)
            else:
                self._wait_for_room(run, expansion, footprint)

        run.release(expansion)
        self._explain(run, expansion, INSTANCE_LIMIT, f"{expansion.name} waits for its items: {self._budget.message}")
        run.hold(expansion).append(_MemoryWait(run))
        self._runs.report(run, Pace.GATHERING)
        self._waiting.at(run, expansion, self._background.now() + RETRY_SECONDS, look_again)

    def _explain(self, run: Run, expansion: Expansion, reason: str = "", message: str = "") -> None:
        placeholder = run.progress.instances(expansion.roots[0])[UNMAPPED]
        if placeholder.state is State.PENDING:
            if reason and placeholder.reason != reason:
                self._reporter.announce(run.ref, reason, message)
            self._tries.move(run, placeholder, State.PENDING, reason, message)

    async def _expand(self, run: Run, expansion: Expansion, lists: _Lists) -> None:
        placeholders = [run.progress.instances(name)[UNMAPPED] for name in expansion.members]
        count = lists.items.count
        instances, writes = await self._background.compute(count * len(placeholders), _make, placeholders, count)
        run.items[expansion] = lists.items
        run.progress.expand(expansion, instances)
        self._journal.add_frozen(writes)
        self._runs.touch(run)
        for of_task in instances.values():
            self._tries.announce_change(run, of_task[0])


def _make(placeholders: list[Instance], count: int) -> tuple[dict[str, dict[int, Instance]], list[Write]]:
    changes, instances = Changes(dropped=placeholders), {}
    for placeholder in placeholders:
        instances[placeholder.task] = {index: transitions.for_item(placeholder, index) for index in range(count)}
        changes.saved.update(dict.fromkeys(instances[placeholder.task].values()))
    return instances, changes.freeze()
