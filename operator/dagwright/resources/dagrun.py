"""The DagRun resource."""

import re
from collections import Counter
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictInt, WithJsonSchema

from dagwright.resources.base import LONGEST_USER_NAME, Metadata, Model, immutable
from dagwright.resources.status import DagRunStatus
from dagwright.resources.values import SCHEMALESS, Count, Flag, JsonObject, Name, Time

MOST_ACTIONS = 200
_MOST_STARTS = 100


class ActionType(StrEnum):
    CLEAR = "clear"
    MARK_SUCCESS = "markSuccess"
    MARK_FAILED = "markFailed"
    APPROVE = "approve"
    REJECT = "reject"
    DROP_CACHE = "dropCache"

    @property
    def decides(self) -> bool:
        """Whether it answers an approval."""
        return self in (ActionType.APPROVE, ActionType.REJECT)

    @property
    def revises(self) -> bool:
        """Whether it clears or marks tasks."""
        return self in (ActionType.CLEAR, ActionType.MARK_SUCCESS, ActionType.MARK_FAILED)


class Seen(Model):
    uid: Annotated[str, Field(min_length=1, max_length=63)]
    """The DagRun's `metadata.uid`."""
    revision: Annotated[StrictInt, Field(ge=0, le=10**15)]
    """Its `status.revision`, which stands for the tries that it had then."""

    def __str__(self) -> str:
        return f"{self.uid}:{self.revision}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads what `str` gives. Raises ValueError."""
        if not (found := re.fullmatch(r"([\w-]{1,63}):([0-9]{1,15})", text)):
            raise ValueError(f"{text[:100]!r} is not UID:REVISION, which `dagwright get` shows as Seen")
        return cls(uid=found[1], revision=int(found[2]))


class Action(Model):
    id: Annotated[str, Field(min_length=1, max_length=63)]
    """Any text that is new in this run. Each id is acted on once."""
    type: ActionType
    """What to do."""
    tasks: list[Name] = []
    """The tasks or groups to act on. By default all tasks for `clear` and `dropCache`, and open approvals for `approve`
    and `reject`."""
    map_indexes: list[Count] = []
    """Only these instances of mapped tasks."""
    downstream: Flag = False
    """Also all that follows those tasks."""
    only_failed: Flag = False
    """Only the instances that failed, were cancelled, or could not run because of a failure."""
    latest_version: Flag = False
    """With `clear`, in a finished run: go on with the Dag as it is now, and not as it was."""
    note: Annotated[str, Field(max_length=2000)] = ""
    """Why. An approval returns it."""
    by: Annotated[str, Field(max_length=LONGEST_USER_NAME)] = ""
    """Your Kubernetes user name. Getting past an approval needs it, and setting it needs the verb `approve`."""
    requested_by: Annotated[str, Field(max_length=LONGEST_USER_NAME)] = ""
    """Who asks, for the history. Unlike `by`, it needs no right, and gets past no approval."""
    seen: Seen | None = None
    """The run as you saw it. The action is refused if this is another run, or if its tasks have other tries now."""


def _check_ids(actions: list[Action]) -> list[Action]:
    for repeated, count in Counter(action.id for action in actions).items():
        if count > 1:
            raise ValueError(f'the id "{repeated}" is used twice. Give each action its own')
    return actions


def _check_tasks(given: Any) -> Any:
    names = given if isinstance(given, list) else [given]
    if not (0 < len(names) <= _MOST_STARTS and all(isinstance(name, str) and len(name) <= 250 for name in names)):
        raise ValueError(f"must be the name of a task or a group, or a list of up to {_MOST_STARTS}")
    return given


class BasedOn(Model):
    run: Annotated[str, Field(min_length=1, max_length=300)]
    """A finished run of the same Dag: its name, or NAME~ID for one exactly."""
    start: Annotated[Any, AfterValidator(_check_tasks), WithJsonSchema(SCHEMALESS)] = Field(alias="from")
    """The task or group to run again with all that follows it, or a list of them."""

    @property
    def tasks(self) -> list[str]:
        return self.start if isinstance(self.start, list) else [self.start]


class DagRunSpec(Model):
    dag: Name
    """The Dag's name or `dagId`, in the same namespace."""
    params: JsonObject = {}
    """Values for the Dag's params."""
    logical_date: Time | None = None
    """The time that the run stands for. By default, the time at which it was created."""
    based_on: BasedOn | None = None
    """Take over an earlier run's results, its dates and the params that are not given here."""
    no_cache: Flag = False
    """Run the tasks that have `cache` too. Their results replace the cached ones."""
    suspend: Flag = False
    """Start no more tasks. Those that are running go on."""
    cancel: Flag = False
    """Stop the tasks, run the teardowns and `finally` tasks, and end as Cancelled."""
    actions: Annotated[
        list[Action],
        Field(
            max_length=MOST_ACTIONS,
            json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]},
        ),
        AfterValidator(_check_ids),
    ] = []
    """Requests to clear, mark, approve or reject tasks, or to drop their cached results.
    `status.actions` says what became of each."""

    rules = (immutable("dag"), immutable("params"), immutable("logicalDate"), immutable("basedOn"))


class DagRun(Model):
    """One run of a Dag."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["DagRun"]
    metadata: Metadata
    spec: DagRunSpec
    """What to run."""
    status: DagRunStatus = DagRunStatus()
    """How the run is doing."""
