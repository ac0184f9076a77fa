"""The decorators that turn functions into tasks: `@task` and its variants, `@setup`, `@teardown` and `@asset`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from dagwright.sdk.declaring import DeclarationError, caller
from dagwright.sdk.exceptions import SkipTask
from dagwright.sdk.groups import unused_id
from dagwright.sdk.mapping import Expansion
from dagwright.sdk.operators.constructing import placement
from dagwright.sdk.operators.python import PythonOperator
from dagwright.sdk.references import Reference
from dagwright.sdk.results import XComArg

if TYPE_CHECKING:
    from typing import Unpack

    from dagwright.sdk.options import TaskOptions

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DICTS = ("dict", "Dict", "Mapping", "MutableMapping")
# What `@asset` has declared, by name.
_assets: dict[str, Any] = {}


class TaskFunction:
    """A `@task` function. Calling it declares a task, and `function` is the function as it was written."""

    def __init__(
        self,
        function: Callable[..., Any],
        operator_class: type[PythonOperator],
        options: dict[str, Any],
        fixed: dict[str, Any] | None = None,
        role: Callable[[XComArg], object] | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._class = operator_class
        self._options = options
        self._fixed = fixed or {}
        self._role = role

    def override(self, **options: Any) -> TaskFunction:
        """The same function with other settings, such as a `task_id`."""
        return TaskFunction(self.function, self._class, {**self._options, **options}, self._fixed, self._role)

    def partial(self, **kwargs: Any) -> TaskFunction:
        """Sets the arguments that all instances of a mapped task share."""
        return TaskFunction(self.function, self._class, self._options, {**self._fixed, **kwargs}, self._role)

    def with_role(self, role: Callable[[XComArg], object]) -> TaskFunction:
        """The same function, with `role` called on each task that it declares, to make that a setup or a teardown."""
        return TaskFunction(self.function, self._class, self._options, self._fixed, role)

    def __get__(self, instance: object, owner: type | None = None) -> TaskFunction:
        if instance is None:
            return self
        return TaskFunction(self.function.__get__(instance), self._class, self._options, self._fixed, self._role)

    def __call__(self, /, *args: Any, **kwargs: Any) -> XComArg:
        return self._declare(args, kwargs, None)

    def expand(self, **lists: Any) -> XComArg:
        """One instance for each combination of the lists' items. The result is the list of their results."""
        expansion = Expansion(named=lists)
        expansion.check_against(self._fixed)
        return self._declare((), {}, expansion)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> XComArg:
        """One instance for each dict of arguments."""
        return self._declare((), {}, Expansion(kwargs=kwargs))

    def _declare(self, args: tuple[Any, ...], kwargs: dict[str, Any], expansion: Expansion | None) -> XComArg:
        options = dict(self._options)
        if options.get("multiple_outputs") is None:
            options["multiple_outputs"] = self._class.execute is PythonOperator.execute and _returns_dict(self.function)
        name = options.pop("task_id", None) or self.function.__name__
        operator = self._class(
            task_id=unused_id(name, *placement(options)),
            python_callable=self.function,
            op_args=list(args),
            op_kwargs={**self._fixed, **kwargs},
            **options,
        )
        operator.passes_all_kwargs = True
        operator.doc_md = operator.doc_md or self.function.__doc__
        if expansion:
            operator.map_over(expansion)
        if self._role:
            self._role(operator.output)
        return operator.output


def _returns_dict(function: Callable[..., Any]) -> bool:
    """Whether the return annotation is a dict, which turns on `multiple_outputs` as in Airflow."""
    try:
        hint = getattr(function, "__annotations__", {}).get("return")
    except NameError:  # From Python 3.14 annotations are evaluated here, and may name what only a type checker imports.
        return False
    if isinstance(hint, str):
        hint = getattr(function, "__globals__", {}).get(hint, hint)
    if isinstance(hint, type) and hasattr(hint, "__total__"):
        return True
    text = hint.__name__ if type(hint) is type else str(hint)
    return "| None" not in text.rpartition("]")[2] and text.partition("[")[0].rpartition(".")[2] in _DICTS


class _TaskVariant:
    """`@task.branch` and so on. Its operator is imported when it is used, to keep a pod's start quick."""

    def __init__(self, module: str, name: str) -> None:
        self._module = module
        self._name = name

    @overload
    def __call__(self, python_callable: Callable[..., Any], **options: Any) -> TaskFunction: ...
    @overload
    def __call__(
        self, python_callable: None = None, **options: Any
    ) -> Callable[[Callable[..., Any]], TaskFunction]: ...
    def __call__(self, python_callable: Any = None, **options: Any) -> Any:
        if python_callable is None:
            return functools.partial(self, **options)
        if not callable(python_callable):
            raise DeclarationError(f"@task takes only keyword arguments. Write task_id={python_callable!r}")
        module = self._module if "." in self._module else f"dagwright.sdk.operators.{self._module}"
        operator_class = getattr(import_module(module), self._name)
        return TaskFunction(python_callable, operator_class, options)


class _Task:
    python = _TaskVariant("python", "PythonOperator")
    branch = _TaskVariant("branching", "BranchPythonOperator")
    short_circuit = _TaskVariant("branching", "ShortCircuitOperator")
    bash = _TaskVariant("bash", "BashFunctionOperator")
    virtualenv = _TaskVariant("dagwright.airflow.virtualenvs", "PythonVirtualenvOperator")
    external_python = _TaskVariant("dagwright.airflow.virtualenvs", "ExternalPythonOperator")
    branch_virtualenv = _TaskVariant("dagwright.airflow.virtualenvs", "BranchPythonVirtualenvOperator")
    branch_external_python = _TaskVariant("dagwright.airflow.virtualenvs", "BranchExternalPythonOperator")
    sensor = _TaskVariant("sensors", "PythonSensor")
    kubernetes = _TaskVariant("pods", "KubernetesFunctionOperator")
    docker = _TaskVariant("dagwright.airflow.docker", "DockerFunctionOperator")

    @overload
    def __call__(
        self, python_callable: Callable[..., Any], *, task_id: str | None = None, **options: Unpack[TaskOptions]
    ) -> TaskFunction: ...
    @overload
    def __call__(
        self, *, task_id: str | None = None, **options: Unpack[TaskOptions]
    ) -> Callable[[Callable[..., Any]], TaskFunction]: ...
    def __call__(self, python_callable: Any = None, **options: Any) -> Any:
        return self.python(python_callable, **options)

    def run_if(self, condition: Callable[[Any], object], skip_message: str = "") -> Callable[[_Function], _Function]:
        """Skips the task unless `condition(context)` is true."""
        return self.skip_if(lambda context: not condition(context), skip_message)

    def skip_if(self, condition: Callable[[Any], object], skip_message: str = "") -> Callable[[_Function], _Function]:
        def decorate(function: Any) -> Any:
            if not isinstance(function, TaskFunction):
                raise DeclarationError("put @task.run_if and @task.skip_if above @task")
            earlier = function._options.get("pre_execute")

            def check(context: Any) -> None:
                if condition(context):
                    raise SkipTask(skip_message or "by the task's condition")
                if earlier:
                    earlier(context)

            return function.override(pre_execute=check)

        return decorate

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("_"):
                raise AttributeError(name)
            raise DeclarationError(
                f"@task.{name} is not supported. Use @task(image=...), with an image that has what the function needs"
            )


task = _Task()
"""Makes a function a task. Giving it another task's result makes it wait for that task."""


def setup(function: Callable[..., Any]) -> TaskFunction:
    """Makes a function, or a `@task`, the setup that a teardown undoes."""
    return _as_task(function).with_role(XComArg.as_setup)


@overload
def teardown(function: Callable[..., Any], /) -> TaskFunction: ...
@overload
def teardown(*, on_failure_fail_dagrun: bool = False) -> Callable[[Callable[..., Any]], TaskFunction]: ...
def teardown(function: Any = None, /, *, on_failure_fail_dagrun: bool = False) -> Any:
    """Makes a function, or a `@task`, undo the setups right before it."""
    if function is None:
        return functools.partial(teardown, on_failure_fail_dagrun=on_failure_fail_dagrun)
    return _as_task(function).with_role(lambda task: task.as_teardown(on_failure_fail_dagrun=on_failure_fail_dagrun))


def _as_task(function: Callable[..., Any]) -> TaskFunction:
    return function if isinstance(function, TaskFunction) else task(function)


def asset(
    *,
    schedule: Any,
    name: str | None = None,
    uri: str | None = None,
    group: str | None = None,
    extra: dict[str, Any] | None = None,
    **options: Any,
) -> Callable[..., Any]:
    """Declares a DAG of one task that updates an asset, all three named after the function. Gives the asset.

    The function may take `self`, which is the asset, `context`, and by their names the assets that it reads.
    """
    from inspect import signature

    from dagwright.sdk.assets import Asset
    from dagwright.sdk.dags import DAG

    origin = caller()

    def decorate(function: Callable[..., Any]) -> Asset:
        made = Asset(name or function.__name__, uri, group=group, extra=extra)
        open_names = [each.name for each in signature(function).parameters.values() if each.default is each.empty]
        with DAG(options.pop("dag_id", made.name), schedule=schedule, **options) as declared:
            declared.origin = origin
            assets = {**{each.name: each for each in declared.scheduling_assets}, **_assets, "self": made}
            given = {name: _WholeContext() if name == "context" else assets.get(name) for name in open_names}
            task(function, outlets=[made])(**{name: value for name, value in given.items() if value})
        _assets[made.name] = made
        return made

    return decorate


class _WholeContext(Reference):
    def resolve(self, context: Mapping[str, Any], group: object) -> Any:
        return context
