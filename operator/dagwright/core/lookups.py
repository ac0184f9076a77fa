"""What a template or a running task can ask for beyond its facts."""

from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Pull:
    """The arguments of Airflow's `xcom_pull`."""

    task_ids: str | list[str] | None = None
    key: str = "return_value"
    default: Any = None
    map_indexes: int | list[int] | None = None
    include_prior_dates: bool = False


class Lookups(Protocol):
    """Answers for one instance. Each method raises `TaskError` with the cause where it must refuse."""

    async def pull(self, pull: Pull) -> Any:
        """What `xcom_pull` returns."""

    async def variable(self, name: str) -> str | None:
        """A variable's text, or None if there is no such variable."""

    async def task_state(self, task: str, map_index: int | None = None) -> str | None:
        """The present state of a task of the same run, or None if there is no such task."""
