"""Pools."""

from dataclasses import dataclass, field

from dagwright.api.operation import HistoryQuery, Operation
from dagwright.api.views import Moment, View


@dataclass(slots=True)
class PoolHolder(View):
    pool: str
    slots: int
    run: str
    task: str
    map_index: int
    since: Moment


@dataclass(slots=True)
class PoolRow(View):
    name: str
    slots: int
    used: int
    queued: int
    description: str
    holders: list[PoolHolder] = field(default_factory=list)


class ListPools(Operation[list[PoolRow]]):
    """The namespace's Pools, with the tasks that hold their slots."""

    path = "pools"


class ListPoolHolders(HistoryQuery[list[PoolHolder]]):
    """The tasks that hold slots of any Pool."""

    path = "pool-holders"
