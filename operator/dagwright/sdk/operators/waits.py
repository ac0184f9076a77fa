"""Tasks that the operator carries out itself, with no pod: waiting, and starting other Dags."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from dagwright.sdk.dates import as_duration
from dagwright.sdk.declaring import DeclarationError, as_list, refuse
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
    """Waits until a time of day in the DAG's zone, on the day that the run was due."""

    def __init__(self, *, target_time: time, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time


class DateTimeSensor(WaitOperator):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime | Reference, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time


class ExternalTaskSensor(WaitOperator):
    """Waits for another Dag's run of the same logical date, less `execution_delta`, or for one task of it."""

    template_fields: Sequence[str] = ("external_dag_id", "external_task_id")

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Sequence[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: Sequence[str] | None = None,
        failed_states: Sequence[str] | None = None,
        skipped_states: Sequence[str] | None = None,
        execution_delta: timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float = 0,
        **arguments: Any,
    ) -> None:
        tasks = [*as_list(external_task_id), *as_list(external_task_ids)]
        unsupported = {
            "more than one external task": (len(tasks) > 1, "Declare a sensor for each"),
            "external_task_group_id": (external_task_group_id, "Wait for the group's last task"),
            "skipped_states": (skipped_states, "Put those states in allowed_states, and branch afterwards"),
            "execution_date_fn": (execution_date_fn, "Use execution_delta, or schedule this DAG on an Asset"),
        }
        refuse("ExternalTaskSensor", unsupported)
        super().__init__(**arguments)
        self.external_dag_id = external_dag_id
        self.external_task_id = tasks[0] if tasks else None
        self.allowed_states = allowed_states
        self.failed_states = failed_states
        self.execution_delta = execution_delta
        self.check_existence = check_existence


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


class TriggerDagRunOperator(BaseOperator):
    """Starts a new run of another Dag. With `wait_for_completion` the task takes that run's outcome."""

    runs_without_python = True
    template_fields: Sequence[str] = ("trigger_dag_id", "conf", "logical_date")

    def __init__(
        self,
        *,
        task_id: str,
        trigger_dag_id: str,
        conf: Mapping[str, Any] | str | Reference | None = None,
        logical_date: str | datetime | None = None,
        execution_date: str | datetime | None = None,
        wait_for_completion: bool = False,
        allowed_states: Sequence[str] | None = None,
        failed_states: Sequence[str] | None = None,
        trigger_run_id: str | None = None,
        skip_when_already_exists: bool = False,
        reset_dag_run: bool = True,
        poke_interval: float = 0,
        deferrable: bool = True,
        **options: Unpack[TaskOptions],
    ) -> None:
        any_outcome = 'Give the next task trigger_rule="all_done" to go on after a failed run'
        unsupported = {
            "allowed_states": (as_list(allowed_states) not in ([], ["success"]), any_outcome),
            "failed_states": (as_list(failed_states) not in ([], ["failed"]), any_outcome),
            "skip_when_already_exists": (skip_when_already_exists, "Remove it, or guard the task with when="),
        }
        refuse(task_id, unsupported)
        if logical_date and execution_date:
            raise DeclarationError(f"{task_id}: give logical_date or execution_date, not both")
        super().__init__(task_id=task_id, **options)
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.logical_date = logical_date or execution_date
        self.wait_for_completion = wait_for_completion
