"""What the caller may see and do."""

from dataclasses import dataclass

from dagwright.api.operation import Operation
from dagwright.api.views import View


@dataclass(slots=True, frozen=True)
class Rights(View):
    """What the user may do here. It is for showing buttons: the API server decides."""

    trigger: bool = False
    act: bool = False
    """Clear, mark, cancel, suspend and resume runs."""
    approve: bool = False
    suspend_dags: bool = False
    backfill: bool = False
    """Create, cancel, suspend and resume Backfills."""


class GetRights(Operation[Rights]):
    """What the caller may do in the namespace. It can be a minute behind."""

    path = "rights"


@dataclass(slots=True)
class Namespaces(View):
    namespaces: list[str]


class ListNamespaces(Operation[Namespaces]):
    """The namespaces whose runs the caller may see."""

    path = "/namespaces"
