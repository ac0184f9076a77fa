"""Callbacks. A Python task calls its own in its pod; all others are called by one `finally` task of the Dag.

That task also calls the failure callbacks of a Python task whose pod was killed or never started.

As in Airflow, a callback that raises is logged and changes no state.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from dagwright.sdk.context import call_with_context
from dagwright.sdk.dags import DAG
from dagwright.sdk.declaring import as_list
from dagwright.sdk.exceptions import TaskFailure
from dagwright.sdk.fields import fields_of, rendered_in_pod
from dagwright.sdk.operators.base import DETACHED, BaseOperator, LoggingMixin

CALLBACKS_TASK = "dag_callbacks"
# The XCom by which a try says that it has called its own failure callbacks.
CALLED_BACK = "failure_callback_called"
CALLBACK_OF_STATE = {"success": "on_success_callback", "failed": "on_failure_callback"}
_POD_SETTINGS = ("image", "env", "env_from", "resources", "connections", "service_account_name", "pod_template")


def call_back(callbacks: Any, context: Any) -> None:
    for callback in as_list(callbacks):
        try:
            call_with_context(callback, (context,), {}, {})
        except Exception:
            import logging

            logging.getLogger("dagwright").exception("The callback %s failed", getattr(callback, "__name__", callback))


class BaseNotifier(LoggingMixin):
    """A callback with templates, which are rendered when it is called. Subclass it and write `notify`."""

    template_fields: Sequence[str] = ()

    def notify(self, context: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs a notify(self, context)")

    def __call__(self, context: Any) -> None:
        # A copy is rendered, since one notifier may be called for several tasks.
        rendered_in_pod(self, {**context, **fields_of(self)}).notify(context)


def is_called_at_end(task: BaseOperator, name: str) -> bool:
    """Whether the callback `name` is left to the DAG's callbacks task, because the task's own pod cannot call it.

    That is so for a task that runs no Python, and for a sensor's failure: a sensor has no pod when it times out.
    """
    is_sensor = hasattr(task.operator_class, "poke")
    return not task.needs_python or (is_sensor and name == "on_failure_callback")


class RunCallbacks(BaseOperator):
    """Calls the callbacks that no pod of a task can call, and then the DAG's own."""

    def __init__(self, dag: DAG) -> None:
        inherited = {name: value for name, value in dag.default_args.items() if name in _POD_SETTINGS}
        super().__init__(task_id=CALLBACKS_TASK, dag=DETACHED, final=True, **inherited)
        self.declaration.dag = dag
        self.declaration.origin = dag.origin

    def callbacks(self, name: str) -> list[Any]:
        """Any task's failure callback may be among them, since a pod that is killed calls nothing."""
        owners = [task for task in self.dag.tasks if name == "on_failure_callback" or is_called_at_end(task, name)]
        return [callback for owner in (*owners, self.dag) for callback in as_list(getattr(owner, name))]

    def execute(self, context: Any) -> None:
        run, own = context["dag_run"], context["ti"]
        states = {each.task_id: each.state for each in run.get_task_instances()}
        for task in self.dag.tasks:
            state = states.get(task.task_id, "")
            name = CALLBACK_OF_STATE.get(state)
            if name and getattr(task, name) and (instance := _owed(task, name, run, own)):
                _point_at(task, instance, state, own, context)
                call_back(getattr(task, name), context)
        succeeded = run.outcome == "Succeeded"
        run.state = "success" if succeeded else "failed"
        # Airflow gives these the context of a task that decided the outcome.
        culprit = self.dag.get_task(run.failed_tasks[0]) if run.failed_tasks else self.dag.leaves[-1]
        _point_at(culprit, run.get_task_instance(culprit.task_id), run.state, own, context)
        if not succeeded and run.reason != "TaskFailed":
            context["exception"] = _failure(run.reason, run.message)
        context["reason"] = "success" if succeeded else "timed_out" if run.reason == "RunTimeout" else "task_failure"
        call_back(getattr(self.dag, CALLBACK_OF_STATE[run.state]), context)


def _owed(task: BaseOperator, name: str, run: Any, own: Any) -> Any:
    """The instance for which the task's callback `name` has yet to be called, if there is one."""
    if is_called_at_end(task, name):
        return run.get_task_instance(task.task_id)
    if name != "on_failure_callback":
        return None
    listed = [each["mapIndex"] for each in run.failures if (each["name"], each["state"]) == (task.task_id, "failed")]
    for index in listed or [None]:
        if not own.xcom_pull(task.task_id, key=CALLED_BACK, map_indexes=index):
            return run.get_task_instance(task.task_id, map_index=index)
    return None


def _failure(reason: str, message: str) -> TaskFailure:
    return TaskFailure(": ".join(filter(None, (reason, message))))


def _point_at(task: BaseOperator, theirs: Any, state: str, own: Any, context: Any) -> None:
    """Makes the context describe the instance `theirs` of `task`, in place of the callbacks task's `own`."""
    ti = copy.copy(own)
    ti.task_id, ti.state, ti.max_tries = task.task_id, state, task.retries or 0
    for name in ("map_index", "log_url", "try_number", "reason", "message"):
        setattr(ti, name, getattr(theirs, name))
    failure = _failure(theirs.reason, theirs.message) if state == "failed" else None
    context.update(task=task, ti=ti, task_instance=ti, exception=failure)
