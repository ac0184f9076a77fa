"""Recording the asset updates of a task that has succeeded, and waking the Dags that wait for them."""

from collections.abc import Hashable

from dagwright.core.asset_updates import Update, updates_of
from dagwright.core.chains import origin_of
from dagwright.core.records import AssetEvent, Instance
from dagwright.engine.background import Clock
from dagwright.engine.ids import Ids
from dagwright.engine.journal import Journal
from dagwright.engine.state import Run
from dagwright.engine.watchers import Watchers


def asset_key(namespace: str, asset: str) -> Hashable:
    """What the watchers are notified of when the asset is updated."""
    return "asset", namespace, asset


class Outlets:
    def __init__(self, journal: Journal, watchers: Watchers, ids: Ids, now: Clock) -> None:
        self._journal, self._watchers, self._ids, self._now = journal, watchers, ids, now

    def record(self, run: Run, instance: Instance, reported: list[Update] | None) -> None:
        record, spec = run.record, run.plan.spec
        for update in updates_of(run.plan.tasks[instance.task], reported, spec.asset_uris):
            source = spec.dag_id or record.dag, record.run_id, *instance.key
            ids = {name: self._ids.next() for name in update.names}
            subject = update.subject and update.subject | {"update": ids[update.asset]}
            details = self._now(), update.extra, origin_of(record), subject
            for name, event_id in ids.items():
                self._journal.save(AssetEvent(event_id, record.namespace, name, *source, *details))
                self._watchers.notify(asset_key(record.namespace, name))
