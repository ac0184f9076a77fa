"""What in a run needs someone's attention."""

from dataclasses import dataclass
from enum import StrEnum

from dagwright.api.operation import HistoryQuery, RunRef
from dagwright.api.tasks import InstanceRow
from dagwright.api.views import View


@dataclass(slots=True)
class Concern(View):
    """One task's instances that have the same kind of trouble."""

    first: InstanceRow
    count: int
    has_log: bool


@dataclass(slots=True)
class Concerns(View):
    tasks: list[Concern]
    """The first few, in the Dag's order."""
    more_tasks: int


@dataclass(slots=True)
class Attention(View):
    failed: Concerns
    approvals: Concerns
    stuck: Concerns
    """Queued for another cause than a limit that frees itself, such as a missing image or Pool."""
    rejected: Concerns
    """Approvals that were skipped by a rejection. Those that it has failed are in `failed`."""


class DagChange(StrEnum):
    NONE = "none"
    CHANGED = "changed"
    GONE = "gone"
    """It has been deleted, or is not valid."""


@dataclass(slots=True)
class RunVersion(View):
    dag_change: DagChange


class GetAttention(HistoryQuery[Attention]):
    """A run's tasks that have failed, wait for an approval, were rejected, or cannot start."""

    path = "runs/{run}/attention"

    run: RunRef


class GetRunVersion(HistoryQuery[RunVersion]):
    """Whether the Dag is still as the run has it. A retry keeps the run's version unless it sets `latestVersion`."""

    path = "runs/{run}/version"

    run: RunRef
