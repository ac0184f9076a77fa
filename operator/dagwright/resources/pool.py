"""The Pool resource."""

from typing import Literal

from dagwright.resources.base import Metadata, Model
from dagwright.resources.status import PoolStatus
from dagwright.resources.values import Count


class PoolSpec(Model):
    slots: Count
    """How many slots the namespace's tasks share. With 0, none of them starts."""
    description: str = ""
    """What the pool protects."""


class Pool(Model):
    """A limit on how many tasks use something at once, over all Dags of a namespace."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["Pool"]
    metadata: Metadata
    spec: PoolSpec
    """The limit."""
    status: PoolStatus = PoolStatus()
    """How much of it is in use."""
