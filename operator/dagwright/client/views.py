"""What a client returns about resources. What it returns from history is in `store.history.views`."""

from dataclasses import dataclass, field
from typing import Any, Self

from dagwright.resources.dag import DagSpec
from dagwright.resources.dagrun import Seen
from dagwright.store.history.views import PoolHolder, RunRow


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
    undelivered: str = ""
    """Why one of its notifications has not arrived."""
    last_result: str = ""
    recent: list[RunRow] = field(default_factory=list)
    """Up to ten, newest first."""

    @classmethod
    def of_spec(cls, name: str, spec: dict[str, Any]) -> Self:
        """Reads the spec as plain data, since checking it costs time for every task."""
        return cls(name, spec.get("dagId") or name, spec.get("description", ""), len(spec.get("tasks", ())))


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
    holders: list[PoolHolder] = field(default_factory=list)


@dataclass(slots=True, frozen=True)
class Rights:
    """What the user may do here. It is for showing buttons: the API server decides."""

    trigger: bool = False
    act: bool = False
    """Clear, mark, cancel, suspend and resume runs."""
    approve: bool = False
    suspend_dags: bool = False


# What makes a `clear` a retry.
RETRY: dict[str, Any] = {"downstream": True, "only_failed": True}


@dataclass(slots=True, frozen=True)
class Request:
    """The target and options of an action. The fields mean what they do in a DagRun's `spec.actions`."""

    tasks: tuple[str, ...] = ()
    map_indexes: tuple[int, ...] = ()
    downstream: bool = False
    only_failed: bool = False
    latest_version: bool = False
    note: str = ""
    seen: Seen | None = None
