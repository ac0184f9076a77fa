"""The DagRun resource."""

import re
from collections import Counter
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictInt

from dagwright.resources.base import LONGEST_USER_NAME, Metadata, Model, immutable
from dagwright.resources.status import DagRunStatus
from dagwright.resources.values import Count, Flag, JsonObject, Name, Time

MOST_ACTIONS = 200


class ActionType(StrEnum):
    CLEAR = "clear"
    MARK_SUCCESS = "markSuccess"
    MARK_FAILED = "markFailed"
    APPROVE = "approve"
    REJECT = "reject"

    @property
    def decides(self) -> bool:
        """Whether it answers an approval. The others clear or mark tasks."""
        return self in (ActionType.APPROVE, ActionType.REJECT)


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
    """The tasks or groups to act on. By default all tasks for `clear`, and open approvals for `approve` and `reject`.
    """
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


class DagRunSpec(Model):
    dag: Name
    """The Dag's name or `dagId`, in the same namespace."""
    params: JsonObject = {}
    """Values for the Dag's params."""
    logical_date: Time | None = None
    """The time that the run stands for. By default, the time at which it was created."""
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
    """Requests to clear, mark, approve or reject tasks. `status.actions` says what became of each."""

    rules = (immutable("dag"), immutable("params"), immutable("logicalDate"))


class DagRun(Model):
    """One run of a Dag."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["DagRun"]
    metadata: Metadata
    spec: DagRunSpec
    """What to run."""
    status: DagRunStatus = DagRunStatus()
    """How the run is doing."""
