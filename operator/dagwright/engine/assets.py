"""Recording the asset updates of a task that has succeeded, and waking the Dags that wait for them."""

from collections.abc import Hashable
from typing import Any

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

    def record(self, run: Run, instance: Instance, extras: dict[str, dict[str, Any]]) -> None:
        record = run.record
        for asset in dict.fromkeys(run.plan.tasks[instance.task].outlets):
            source = run.plan.spec.dag_id or record.dag, record.name, *instance.key
            details = self._now(), extras.get(asset, {}), origin_of(record)
            self._journal.save(AssetEvent(self._ids.next(), record.namespace, asset, *source, *details))
            self._watchers.notify(asset_key(record.namespace, asset))
