"""The settings of each kind of task that needs more than one field."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, StrictFloat

from dagwright.resources.base import Choice, Model
from dagwright.resources.kind_settings import CONNECTION, KindSettings, Template, Verbatim
from dagwright.resources.modes import Mode
from dagwright.resources.problems import FieldPath, Problem
from dagwright.resources.values import Duration, Flag, Json, JsonObject, Name, parse_duration, parse_time
from dagwright.sdk.fields import SHELL_FIELDS, SQL_FIELDS, field_of
from dagwright.sdk.template_text import is_template

Backoff = Annotated[StrictFloat, Field(ge=1, le=1000)]

_CODE_FIELDS = dict.fromkeys(SHELL_FIELDS, Template(Mode.BASH)) | dict.fromkeys(SQL_FIELDS, Template(Mode.SQL))
_TIME = Template(Mode.DATA, parse=parse_time)
# As data, a timedelta is written as a duration.
_DURATION = Template(Mode.DATA, parse=parse_duration)
_OFFSET = Template(Mode.DATA, parse=lambda text: parse_duration(text.removeprefix("-")))


class Python(KindSettings, Choice):
    source: Annotated[str | None, Verbatim()] = None
    """The text of a Python module. It is never a template."""
    file: Annotated[str | None, Verbatim()] = None
    """A key of the Dag's `files` that holds the module."""
    function: str = "main"
    """The function to call. Arguments named after context values, such as `ds` or `ti`, are filled in."""
    kwargs: Annotated[JsonObject, Template(Mode.TYPED)] = Field(default_factory=dict)
    """Keyword arguments. Their values are templates."""
    declared_task: Name | None = None
    """Set by `dagwright compile`: run this task of the DAG that the module declares, in place of `function`."""
    other_interpreter: Flag = False
    """Set by `dagwright compile`: the task calls its function in another process, and only that has `requirements`."""
    airflow: Literal[2, 3] | None = None
    """Set by `dagwright compile`: the version of Airflow whose behaviour the declared task expects."""

    choices = ("source", "file")

    def template_at(self, path: FieldPath, declared: Template) -> Template:
        """A declared task's arguments are its operator's fields, and some of those are code."""
        return _CODE_FIELDS.get(field_of(str(path[1])), declared) if self.declared_task else declared

    @property
    def polls_itself(self) -> bool:
        return self.declared_task is not None


class Sql(KindSettings):
    connection: Annotated[str, CONNECTION]
    """The Secret that says which database to use. A template, restricted as `image` is."""
    statements: Annotated[list[str], Field(min_length=1), Template(Mode.SQL)]
    """Run in one transaction. The last one's rows, or its row count, are the return value."""
    parameters: Annotated[JsonObject, Template(Mode.TYPED)] = {}
    """Bound to `:name` in the statements. Their values are templates."""

    def is_ready(self, value: object) -> bool:
        """A query is satisfied by a first cell that is true, as in Airflow's SqlSensor."""
        if isinstance(value, list) and value:
            row = value[0]
            return bool(next(iter(row.values() if isinstance(row, dict) else row), None))
        return bool(value)


class Approval(Model):
    message: Annotated[str, Template()] = ""
    """What the approver is asked."""
    on_reject: Literal["fail", "skip"] = "fail"
    """What a rejection makes of the task."""


class OtherDag(Model):
    name: Annotated[str, Template()]
    """A Dag in the same namespace."""
    task: Annotated[str | None, Template()] = None
    """Wait for this task, and not for the whole run."""
    offset: Annotated[str, _OFFSET] = "0s"
    """How much earlier the other run's logical date is, as a duration. Start it with `-` for a later one."""
    states: Annotated[
        list[Literal["success", "failed", "skipped", "upstream_failed", "cancelled"]], Field(min_length=1)
    ] = ["success"]
    """The states that end the wait with success."""
    failed_states: list[Literal["success", "failed", "skipped", "upstream_failed", "cancelled"]] = []
    """The states that fail the task. On any other it goes on waiting, since that run may be retried."""


class Wait(KindSettings, Choice):
    duration: Annotated[str | None, _DURATION] = None
    """Wait this long."""
    until: Annotated[str | None, _TIME] = None
    """Wait until this time."""
    approval: Approval | None = None
    """Wait until someone approves or rejects."""
    dag: OtherDag | None = None
    """Wait for another Dag's newest run with the same logical date."""

    choices = ("duration", "until", "approval", "dag")
    accepts_sensor = True

    def problems(self, is_rendered: bool) -> Iterator[Problem]:
        yield from super().problems(is_rendered)
        if all(value is None for _, value in self):
            yield Problem((), "the template gives None, and no duration or time")


class Trigger(KindSettings):
    dag: Annotated[str, Template()]
    """The Dag to start, in the same namespace."""
    params: Annotated[Json, Template(Mode.DATA)] = {}
    """The new run's params, or a template that gives them."""
    logical_date: Annotated[str | None, _TIME] = None
    """The new run's logical date. By default, the time at which it is created."""
    wait: Flag = False
    """Wait for the run and take its outcome. Cancelling the task then cancels that run."""

    def problems(self, is_rendered: bool) -> Iterator[Problem]:
        yield from super().problems(is_rendered)
        if not isinstance(self.params, dict | None) and (is_rendered or not is_template(self.params)):
            yield Problem(("params",), "must be a mapping, or a single {{ expression }} that gives one")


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
