"""Keeps the runs in memory within a bound, so that no tenant can have the operator killed for lack of memory.

A run is charged when it starts and when a mapped task gets its items, and until it is unloaded. The bounds are
multiples of `limits.activeInstances`, in the units of `core/footprints.py`. The largest run does not count against
those that it shares, so it can always go on, and runs that each hold a part never wait for each other for good.
"""

from collections import Counter
from collections.abc import Iterable

from dagwright.core.failures import TaskError
from dagwright.core.footprints import Footprint
from dagwright.engine.state import Run

INSTANCE_LIMIT = "InstanceLimit"
RETRY_SECONDS = 5

_ONE_RUN = 2.5
_REST_OF_A_NAMESPACE = 1.5
_REST_OF_ALL = 2
# A namespace may hold this much whatever the others hold.
_GUARANTEED = 0.02
_SMALL = 0.01


class MemoryBudget:
    def __init__(self, active_instances: int) -> None:
        self._unit = active_instances
        self._runs: dict[str, dict[Run, int]] = {}
        """By namespace, what each run is charged."""
        self._plans: dict[Run, tuple[tuple[str, str], int]] = {}
        self._users_of_plans: Counter[tuple[str, str]] = Counter()
        self._held: Counter[str] = Counter()
        self.total = 0

    @property
    def message(self) -> str:
        return f"the runs in progress hold too many instances (limits.activeInstances is {self._unit:,})"

    def check_size(self, run: Run, more: int) -> None:
        """Raises TaskError if the run could not grow by that much even if it were alone."""
        if self._charge_of(run) + more > (most := max(int(_ONE_RUN * self._unit), self._unit + 100)):
            message = f"The run would hold over {most:,} instances, which is 2.5 times limits.activeInstances"
            raise TaskError("TooManyInstances", f"{message}. Split it into several runs")

    def has_room_to_start(self, run: Run, version: str, footprint: Footprint) -> bool:
        shared = 0 if self._users_of_plans[run.namespace, version] else footprint.plan
        return self.has_room(run, footprint.run + shared)

    def has_room_to_expand(self, run: Run, more: int) -> bool:
        """A large expansion leaves room for small ones, and for the runs that others may be waiting for."""
        held, charges = self._held[run.namespace], self._runs.get(run.namespace, {})
        if more > _SMALL * self._unit and held + more > self._unit and not _may_be_waited_for(run):
            is_crowded = held >= self._unit or self._rest(held, charges.values(), run, more) > self._unit
            if is_crowded and run is not max(charges, key=charges.__getitem__, default=run):
                return False
        return self.has_room(run, more)

    def has_room(self, run: Run, more: int) -> bool:
        held, unit = self._held[run.namespace], self._unit
        if held + more <= _GUARANTEED * unit or self.total + more <= _REST_OF_A_NAMESPACE * unit:
            return True
        own = self._runs.get(run.namespace, {}).values()
        every = (charge for charges in self._runs.values() for charge in charges.values())
        return self._fits(held, own, run, more, _REST_OF_A_NAMESPACE) and self._fits(
            self.total, every, run, more, _REST_OF_ALL
        )

    def charge(self, run: Run, version: str, footprint: Footprint, more: int = 0) -> None:
        """Takes the place of the run's earlier charge."""
        self.release(run)
        key = run.namespace, version
        self._plans[run] = key, footprint.plan
        self._users_of_plans[key] += 1
        self._add(run.namespace, footprint.plan if self._users_of_plans[key] == 1 else 0)
        self._runs.setdefault(run.namespace, {})[run] = 0
        self.charge_more(run, footprint.run + more)

    def charge_more(self, run: Run, more: int) -> None:
        self._runs[run.namespace][run] += more
        self._add(run.namespace, more)

    def release(self, run: Run) -> None:
        if run in self._plans:
            key, shared = self._plans.pop(run)
            self._users_of_plans[key] -= 1
            if not self._users_of_plans[key]:
                del self._users_of_plans[key]
                self._add(run.namespace, -shared)
            self._add(run.namespace, -self._runs[run.namespace].pop(run))

    def _add(self, namespace: str, amount: int) -> None:
        self._held[namespace] += amount
        self.total += amount

    def _charge_of(self, run: Run) -> int:
        return self._runs.get(run.namespace, {}).get(run, 0)

    def _rest(self, held: int, charges: Iterable[int], run: Run, more: int) -> int:
        """What all but the largest would hold, once the run has grown."""
        return held + more - max(max(charges, default=0), self._charge_of(run) + more)

    def _fits(self, held: int, charges: Iterable[int], run: Run, more: int, bound: float) -> bool:
        largest = max(charges, default=0)
        return self._charge_of(run) >= largest or self._rest(held, [largest], run, more) <= bound * self._unit


def _may_be_waited_for(run: Run) -> bool:
    """A `trigger`, `wait.dag` or `dependsOnPast` elsewhere waits for a Dag's oldest run first."""
    peers = run.dag.running[run.is_backfill]
    return run.record.id in run.dag.blocker_ids or all(run.record.id <= peer.record.id for peer in peers)
