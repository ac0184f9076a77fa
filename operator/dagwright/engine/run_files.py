"""Removing the copy of a Dag's `files` that a run's pods had, once the run is over."""

from dataclasses import replace

from dagwright.core.records import OutboxEntry
from dagwright.engine.journal import Journal
from dagwright.engine.outbox import Outbox
from dagwright.engine.ports import Launcher
from dagwright.engine.runs import Runs
from dagwright.engine.signals import Signals
from dagwright.engine.state import Run
from dagwright.store import queries

_KIND = "remove-files"


class RunFiles:
    def __init__(self, outbox: Outbox, launcher: Launcher, runs: Runs, journal: Journal, signals: Signals) -> None:
        self._outbox, self._launcher, self._runs, self._journal = outbox, launcher, runs, journal
        outbox.register(_KIND, self._remove)
        signals.run_unloaded.connect(self._remove_later)

    def _remove_later(self, run: Run) -> None:
        # A run that could not be loaded has a version and no plan.
        if run.plan.spec.files if run.started else run.record.version:
            self._outbox.add(run.namespace, _KIND, {"run": run.record.id, "version": run.record.version})

    async def _remove(self, entry: OutboxEntry) -> None:
        record, version = await self._journal.call(queries.run_by_id, entry.payload["run"]), entry.payload["version"]
        again = self._runs.live.get(entry.payload["run"])
        # A run that has been taken up again needs them, and asks for their removal when it ends.
        if record and not (again and again.record.version == version):
            await self._launcher.remove_files(replace(record, version=version))
