"""Removing finished DagRuns that Dagwright created, and later their history, so that nothing grows without bound."""

import asyncio
from typing import TYPE_CHECKING

from dagwright.engine.state import DagState, Run
from dagwright.resources.base import Metadata
from dagwright.resources.dag import Retention as Policy
from dagwright.store import pruning

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

# Whoever waits for a run gets to see its end before it is removed.
_AFTER_A_RUN = 10
_BETWEEN_SWEEPS = 900
# A log may be stored this long after its run has ended.
_LATE_LOGS = 3600


class Retention:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._due: set[DagState] = set()

    def start(self) -> None:
        self._engine.signals.run_finished.connect(self._soon)
        self._engine.background.spawn(self._sweep())

    def _soon(self, run: Run) -> None:
        async def prune(dag: DagState) -> None:
            await asyncio.sleep(_AFTER_A_RUN)
            self._due.discard(dag)
            await self._prune(dag)

        if run.dag not in self._due:
            self._due.add(run.dag)
            self._engine.background.spawn(prune(run.dag))

    async def _sweep(self) -> None:
        engine = self._engine
        while True:
            await asyncio.sleep(_BETWEEN_SWEEPS)
            for key in await engine.journal.call(pruning.dags_with_history):
                await self._prune(engine.catalog.named(*key))
            before = engine.background.now() - engine.settings.limits.history.total_seconds()
            await engine.journal.call(pruning.prune_leftovers, before, list(engine.backfills.records))

    async def _prune(self, dag: DagState) -> None:
        engine, call, now = self._engine, self._engine.journal.call, self._engine.background.now()
        if (dag.uid and not dag.summary) or dag.record.namespace in engine._unseen:
            return  # A Dag that is broken or out of sight may have asked to keep more than the default.
        policy = dag.summary.retention if dag.summary else Policy()
        before = now - (engine.settings.limits.history if policy.history is None else policy.history).total_seconds()
        # A run that blocks later ones stays, since only through its DagRun can it be retried or marked.
        looks_back = bool(dag.summary and dag.summary.depends_on_past)
        blockers = dag.blocker_ids
        keep = max(policy.runs, looks_back)
        while found := await call(pruning.surplus_runs, *dag.key, keep, before, now - _AFTER_A_RUN / 2, blockers):
            for record in found:
                if record.id in engine.runs.live or not record.uid:
                    blockers.add(record.id)
                else:
                    await engine.cluster.delete_run(record)
                    await engine.dagruns.gone(Metadata(name=record.name, namespace=record.namespace, uid=record.uid))
        while True:
            async with engine.dagruns.reading[dag.namespace]:
                needed = dag.blocker_ids | engine.runs.live.keys()
                if not await call(pruning.prune_history, *dag.key, before, bool(dag.uid), needed):
                    break
        if policy.logs is not None:
            before, since = now - policy.logs.total_seconds(), dag.logs_pruned_to - _LATE_LOGS
            while since < before:
                since = await call(pruning.prune_logs, *dag.key, before, since)
            dag.logs_pruned_to = before
