"""The Backfill resource."""

from typing import Literal

from dagwright.resources.base import Metadata, Model, immutable
from dagwright.resources.status import BackfillStatus
from dagwright.resources.values import Flag, JsonObject, Name, Positive, Time


class BackfillSpec(Model):
    dag: Name
    """The Dag's name or `dagId`, in the same namespace. It needs a `cron` or `every` schedule."""
    start: Time
    """The first logical date."""
    end: Time
    """The last logical date, included. A date includes its whole day."""
    params: JsonObject = {}
    """Values for the Dag's params, in every run."""
    max_active_runs: Positive = 4
    """How many of its runs may exist unfinished. The Dag's own limit applies too, counted apart from other runs."""
    rerun: Literal["none", "failed", "all"] = "none"
    """Which intervals to run although they already have a run."""
    suspend: Flag = False
    """Create no more runs for now."""
    cancel: Flag = False
    """Create no more runs, and cancel those that are unfinished."""

    rules = (immutable("dag"), immutable("start"), immutable("end"))


class Backfill(Model):
    """Runs of a Dag for a range of past intervals, oldest first."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["Backfill"]
    metadata: Metadata
    spec: BackfillSpec
    """What to run."""
    status: BackfillStatus = BackfillStatus()
    """How far the backfill is."""
