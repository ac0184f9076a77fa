"""Runs one task of a DAG that a Python file declares, by importing that file again.

The compiler imports it in the same way, so closures and module-level code have the same values in the pod.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, MutableMapping
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

from dagwright.airflow.environment import export_context, install_import_hooks
from dagwright.runtime import values
from dagwright.runtime.interruption import Interrupted
from dagwright.runtime.listings import sorted_listings
from dagwright.runtime.queries import execute_sql
from dagwright.sdk.callbacks import CALLBACKS_TASK, CALLED_BACK, RunCallbacks, call_back, is_called_at_end
from dagwright.sdk.calls import evaluate_calls
from dagwright.sdk.declaring import as_list, declared_dags
from dagwright.sdk.exceptions import FailTask, NotReady, Refused, SkipTask, TaskDeferred, Timeout
from dagwright.sdk.fields import filled
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.sql import SQLExecuteQueryOperator
from dagwright.sdk.stand_ins import stand_ins

# The key of `kwargs` under which the operator renders further names of the context.
MORE_CONTEXT = "__context__"
# The key of `kwargs` that has, for each field's path, the calls of the DAG's functions that the pod must evaluate.
CALLS = "__calls__"


def import_dag_file(path: str) -> ModuleType:
    install_import_hooks()
    folder, file = os.path.split(path)
    sys.path.append(folder)
    name = os.path.splitext(file)[0].replace(".", "_")
    # A file called select.py must not take the place of a module that is in use.
    name = f"dag_{name}" if name in sys.modules else name
    spec = spec_from_file_location(name, path, loader=SourceFileLoader(name, path))
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    with sorted_listings():
        spec.loader.exec_module(module)
    return module


def run_declared(path: str, task_id: str, kwargs: dict[str, Any], context: MutableMapping[str, Any]) -> Any:
    """Runs the task and its callbacks. `kwargs` has the rendered templates, by their paths in the task's fields."""
    SQLExecuteQueryOperator.runner = execute_sql
    with stand_ins():
        import_dag_file(path)
    declared = _find(context["dag"].dag_id, task_id, os.path.basename(path))
    context.update(dag=declared.dag, task=declared, inlets=as_list(declared.inlets), outlets=as_list(declared.outlets))
    export_context(context)
    if declared.declaration.settings.get("sensitive"):
        context["ti"].sensitive = True
    try:
        expansion = declared.declaration.expansion
        rendered = values.decode(kwargs)
        context.update(rendered.get(MORE_CONTEXT, {}))
        for field, calls in rendered.get(CALLS, {}).items():
            rendered[field] = evaluate_calls(field, rendered[field], calls, declared, context)
        fields = filled(declared.templated_values, rendered, context, declared.mapped_group)
        item = expansion.values(context, rendered) if expansion else {}
        task = context["task"] = declared.operator_to_execute(fields, item)
        call_back(declared.on_execute_callback, context)
        result = _execute(task, context)
    except NotReady:
        raise
    except Exception as error:
        _call_back_on(error, declared, context)
        raise
    context["ti"].state = "success"
    call_back(declared.on_success_callback, context)
    return result


def _find(dag_id: str, task_id: str, file: str) -> BaseOperator:
    for dag in reversed(declared_dags):
        if dag.dag_id == dag_id and dag.has_task(task_id):
            return dag.get_task(task_id)
        if dag.dag_id == dag_id and task_id == CALLBACKS_TASK:
            return RunCallbacks(dag)
    raise Refused(
        "NoSuchTask",
        f'{file} did not declare the task "{task_id}" of {dag_id} in the pod. '
        "Its tasks must not depend on the machine, the environment or the time at which it is imported",
    )


def _execute(task: BaseOperator, context: MutableMapping[str, Any]) -> Any:
    hooks = task.declaration
    try:
        with _time_limit(task):
            if hooks.pre_execute:
                hooks.pre_execute(context)
            task.pre_execute(context)
            result = _to_its_end(task, context)
            task.post_execute(context, result)
            if hooks.post_execute:
                hooks.post_execute(context, result)
    except (Interrupted, Timeout):
        task.on_kill()
        raise
    return result


def _to_its_end(task: BaseOperator, context: MutableMapping[str, Any]) -> Any:
    try:
        return task.execute(context)
    except TaskDeferred as raised:
        deferred = raised
    from dagwright.runtime.deferral import resume

    return resume(task, deferred, context)


def enforces_own_timeout(task: BaseOperator) -> bool:
    """Whether the task enforces its timeout itself. It must if it has callbacks, which a stopped pod never calls."""
    return bool(task.execution_timeout and (task.on_failure_callback or task.on_retry_callback))


@contextlib.contextmanager
def _time_limit(task: BaseOperator) -> Iterator[None]:
    if not enforces_own_timeout(task):
        yield
        return

    def stop(*_: object) -> None:
        raise Timeout(f"the task ran for longer than its execution_timeout of {task.execution_timeout}")

    assert task.execution_timeout
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, task.execution_timeout.total_seconds())
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _call_back_on(error: Exception, task: BaseOperator, context: MutableMapping[str, Any]) -> None:
    """Calls the skip, failure or retry callbacks, whichever the error leads to."""
    ti = context["ti"]
    if isinstance(error, SkipTask):
        ti.state, callbacks = "skipped", task.on_skipped_callback
    elif isinstance(error, FailTask) or not ti.is_eligible_to_retry():
        ti.state, callbacks = (
            "failed",
            None if is_called_at_end(task, "on_failure_callback") else task.on_failure_callback,
        )
    else:
        ti.state, callbacks = "up_for_retry", task.on_retry_callback
    context["exception"] = error
    call_back(callbacks, context)
    if callbacks and ti.state == "failed":
        with contextlib.suppress(Refused):  # They are then called again when the run ends.
            ti.xcom_push(CALLED_BACK, True)
