"""Where a task's own code starts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dagwright.sdk.deadlines import Alert
from dagwright.sdk.declaring import as_list
from dagwright.sdk.late_callbacks import RunCallbacks
from dagwright.sdk.operators.base import BaseOperator

_CALLBACKS = tuple(f"on_{event}_callback" for event in ("execute", "success", "failure", "retry", "skipped"))


def functions_of(task: BaseOperator) -> list[Callable[..., Any]]:
    """The functions and callbacks that the task's pod may call."""
    if isinstance(task, RunCallbacks):
        return [each for name in _CALLBACKS for each in task.callbacks(name) if callable(each)]
    if isinstance(task, Alert):
        return list(filter(callable, _alert_functions(task)))
    given = [value for name, value in task.arguments_given.items() if name not in _CALLBACKS]
    functions = [each for each in given if not isinstance(each, type)]
    functions += (task.declaration.pre_execute, task.declaration.post_execute)
    functions += (each for name in _CALLBACKS for each in as_list(getattr(task, name)))
    return list(filter(callable, functions))


def code_names(task: BaseOperator) -> Iterator[str]:
    """The names of the functions and classes in which the task's code starts."""
    yield from (base.__name__ for base in task.operator_class.__mro__)
    if isinstance(task, Alert):
        yield from (path.rpartition(".")[2] for path in _alert_functions(task) if isinstance(path, str))
    for function in functions_of(task):
        inner = function.func if isinstance(function, partial) else function
        yield getattr(inner, "__name__", type(inner).__name__)


def _alert_functions(task: Alert) -> list[Any]:
    """A deadline's callback may be given by its dotted path."""
    return [getattr(each, "function", each) for each in task.callbacks]
