"""The settings of each kind of task that needs more than one field."""

from typing import Annotated, Literal

from pydantic import Field, StrictFloat

from dagwright.resources.base import Choice, Model
from dagwright.resources.values import Duration, Flag, Json, JsonObject, Name, parse_duration

Backoff = Annotated[StrictFloat, Field(ge=1, le=1000)]


class Python(Choice):
    source: str | None = None
    """The text of a Python module. It is never a template."""
    file: str | None = None
    """A key of the Dag's `files` that holds the module."""
    function: str = "main"
    """The function to call. Arguments named after context values, such as `ds` or `ti`, are filled in."""
    kwargs: JsonObject = Field(default_factory=dict)
    """Keyword arguments. Their values are templates."""
    declared_task: Name | None = None
    """Set by `dagwright compile`: run this task of the DAG that the module declares, in place of `function`."""

    choices = ("source", "file")


class Sql(Model):
    connection: str
    """The Secret that says which database to use. A template, restricted as `image` is."""
    statements: Annotated[list[str], Field(min_length=1)]
    """Run in one transaction. The last one's rows, or its row count, are the return value."""
    parameters: JsonObject = {}
    """Bound to `:name` in the statements. Their values are templates."""


class Approval(Model):
    message: str = ""
    """What the approver is asked."""
    on_reject: Literal["fail", "skip"] = "fail"
    """What a rejection makes of the task."""


class OtherDag(Model):
    name: str
    """A Dag in the same namespace."""
    task: str | None = None
    """Wait for this task, and not for the whole run."""
    offset: str = "0s"
    """How much earlier the other run's logical date is, as a duration. Start it with `-` for a later one."""
    states: Annotated[
        list[Literal["success", "failed", "skipped", "upstream_failed", "cancelled"]], Field(min_length=1)
    ] = ["success"]
    """The states that end the wait with success."""
    failed_states: list[Literal["success", "failed", "skipped", "upstream_failed", "cancelled"]] = []
    """The states that fail the task. On any other it goes on waiting, since that run may be retried."""


class Wait(Choice):
    duration: str | None = None
    """Wait this long."""
    until: str | None = None
    """Wait until this time."""
    approval: Approval | None = None
    """Wait until someone approves or rejects."""
    dag: OtherDag | None = None
    """Wait for another Dag's newest run with the same logical date."""

    choices = ("duration", "until", "approval", "dag")


class Trigger(Model):
    dag: str
    """The Dag to start, in the same namespace."""
    params: Json = {}
    """The new run's params, or a template that gives them."""
    logical_date: str | None = None
    """The new run's logical date. By default, the time at which it is created."""
    wait: Flag = False
    """Wait for the run and take its outcome. Cancelling the task then cancels that run."""


class Sensor(Model):
    interval: Duration = parse_duration("1m")
    """How long to wait between polls."""
    backoff: Backoff = 1
    """The factor by which that wait grows with each poll."""
    max_interval: Duration = parse_duration("24h")
    """The longest wait between polls."""
    timeout: Duration = parse_duration("7d")
    """When to give up, counted from the first poll. Giving up is not retried."""
    soft_fail: Flag = False
    """Skip the task on giving up, and do not fail it."""
