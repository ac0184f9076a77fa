"""Tasks that the operator carries out itself, with no pod: waiting for a time or for a person."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from dagwright.sdk.dates import as_duration
from dagwright.sdk.declaring import refuse
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.sensors import BaseSensorOperator
from dagwright.sdk.references import Reference

if TYPE_CHECKING:
    from typing import Unpack

    from dagwright.sdk.options import TaskOptions


class WaitOperator(BaseSensorOperator):
    """The base of sensors that compile to a `wait` task. Nothing polls, so `poke_interval` has no effect."""

    runs_without_python = True

    def __init__(self, *, start_from_trigger: bool = True, end_from_trigger: bool = True, **arguments: Any) -> None:
        super().__init__(**arguments)

    execute = BaseOperator.execute


class WaitSensor(WaitOperator):
    """Waits for a time, counted from when the task is due. A number is in minutes."""

    def __init__(self, *, time_to_wait: timedelta | int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.time_to_wait = timedelta(minutes=time_to_wait) if isinstance(time_to_wait, int) else time_to_wait


class TimeDeltaSensor(WaitOperator):
    """Waits until `delta` after the end of the run's interval."""

    def __init__(self, *, delta: timedelta, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.delta = as_duration(delta)


class TimeSensor(WaitOperator):
    """Waits until a time of day in the DAG's zone, on the day that the run was due. In Airflow's files, today."""

    def __init__(self, *, target_time: time, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time


class DateTimeSensor(WaitOperator):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime | Reference, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time


class ApprovalOperator(BaseOperator):
    """Waits for someone to approve. A rejection skips the task, or with `fail_on_reject` fails it."""

    runs_without_python = True
    template_fields: Sequence[str] = ("subject", "body")

    def __init__(
        self,
        *,
        task_id: str,
        subject: str = "",
        body: str | None = None,
        fail_on_reject: bool = False,
        response_timeout: timedelta | None = None,
        defaults: str | Sequence[str] | None = None,
        assigned_users: object = None,
        notifiers: object = None,
        **options: Unpack[TaskOptions],
    ) -> None:
        unsupported = {
            "defaults": (defaults, "Remove it: an approval that times out fails"),
            "assigned_users": (assigned_users, "Grant those users the approver role in the Dag's namespace"),
            "notifiers": (notifiers, "Send the message from a task before this one"),
        }
        refuse(task_id, unsupported)
        super().__init__(task_id=task_id, **options)
        self.subject = subject
        self.body = body
        self.fail_on_reject = fail_on_reject
        self.execution_timeout = response_timeout or self.execution_timeout
