"""Whom to tell of which events: an entry of a Dag's `notify`, and the Notifier resource."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dagwright.resources.base import Metadata, Model, Rule
from dagwright.resources.status import NotifierStatus
from dagwright.resources.values import Flag, Name

MOST_RULES = 30


class Event(StrEnum):
    FAILED = "failed"
    SUCCEEDED = "succeeded"
    RECOVERED = "recovered"
    TASK_FAILED = "taskFailed"
    TASK_RETRY = "taskRetry"
    LATE = "late"
    MISSED = "missed"
    STALLED = "stalled"
    APPROVAL = "approval"


_Recipient = Annotated[str, Field(pattern=r"^[^\s,]+$", max_length=254)]
_Key = Annotated[str, Field(min_length=1, max_length=317)]
_Value = Annotated[str, Field(max_length=63)]


class Notify(Model):
    events: Annotated[list[Event], Field(min_length=1, max_length=len(Event))] = [
        Event.FAILED,
        Event.LATE,
        Event.MISSED,
        Event.STALLED,
    ]
    """What to tell of."""
    connection: Name
    """The Secret whose `uri` is the receiver: an address that Apprise knows, or any other `http` or `https` one."""
    to: Annotated[list[_Recipient], Field(max_length=20)] = []
    """Mail addresses, channels or phone numbers, in place of the `to` in that address."""
    message: Annotated[str, Field(max_length=2000)] = ""
    """A template for the text. By default it names the Dag, the run, the tasks, the cause and the command to run."""
    tasks: Annotated[list[Name], Field(max_length=500)] = []
    """Tell of `taskFailed`, `taskRetry` and `approval` only for these tasks. By default, for all."""
    except_tasks: Annotated[list[Name], Field(max_length=500)] = []
    """Tell of those events for all tasks but these."""

    def hears(self, event: str, task: str | None = None) -> bool:
        is_covered = task is None or (task not in self.except_tasks and (not self.tasks or task in self.tasks))
        return event in self.events and is_covered

    @property
    def size(self) -> int:
        texts = (self.connection, *self.to, self.message, *self.tasks, *self.except_tasks)
        return len("".join(texts).encode(errors="replace"))


_VALUES = "values is required for In and NotIn, and not allowed for Exists and DoesNotExist"


class Requirement(Model):
    key: _Key
    """The label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How it is compared with `values`."""
    values: Annotated[list[_Value], Field(max_length=50)] = []
    """For `In` and `NotIn`."""

    rules = (Rule("(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)", _VALUES),)

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            raise ValueError(_VALUES)
        return self

    def is_met(self, labels: dict[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class Selector(Model):
    match_labels: Annotated[dict[str, _Value], Field(max_length=20)] = {}
    """Labels that a Dag must have."""
    match_expressions: Annotated[list[Requirement], Field(max_length=20)] = []
    """Further conditions on its labels, as in a Deployment."""

    def matches(self, labels: dict[str, str]) -> bool:
        has_all = self.match_labels.items() <= labels.items()
        return has_all and all(each.is_met(labels) for each in self.match_expressions)


class NotifierSpec(Notify):
    selector: Selector = Selector()
    """Which Dags, by their labels. By default, all of the namespace."""
    test: Flag = False
    """Send one test message, and listen to no events. `dagwright notify --test` creates such a Notifier."""


class Notifier(Model):
    """Tells a receiver of failures and other events, for the Dags of a namespace."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["Notifier"]
    metadata: Metadata
    spec: NotifierSpec
    """Whom to tell, and of what."""
    status: NotifierStatus = NotifierStatus()
    """Whether its messages arrive."""
