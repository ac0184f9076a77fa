"""The answers that come from resources. Those that come from history are in `store.history.views`."""

from dataclasses import dataclass, field

from dagwright.resources.dag import DagSpec
from dagwright.store.history.views import RunRow


@dataclass(slots=True)
class DagRow:
    name: str
    dag_id: str
    description: str = ""
    tasks: int = 0
    schedule: str = ""
    next_run: float | None = None
    suspended: bool = False
    problem: str = ""
    """Why it is not Ready. Empty if it is."""
    last_result: str = ""
    recent: list[RunRow] = field(default_factory=list)
    """Up to ten, newest first."""


@dataclass(slots=True)
class DagPage:
    dags: list[DagRow]
    total: int


@dataclass(slots=True)
class DagDetail:
    dag: DagRow
    spec: DagSpec | None
    """None if it cannot be read: `dag.problem` says why."""


@dataclass(slots=True)
class PoolRow:
    name: str
    slots: int
    used: int
    queued: int
    description: str


@dataclass(slots=True, frozen=True)
class Rights:
    """What the user may do here. It is for showing buttons: the API server decides."""

    trigger: bool = False
    act: bool = False
    """Clear, mark, cancel, suspend and resume runs."""
    approve: bool = False
    suspend_dags: bool = False


@dataclass(slots=True, frozen=True)
class Request:
    """What an action is done to. The fields mean what they do in a DagRun's `spec.actions`."""

    tasks: tuple[str, ...] = ()
    map_indexes: tuple[int, ...] = ()
    downstream: bool = False
    only_failed: bool = False
    latest_version: bool = False
    note: str = ""
