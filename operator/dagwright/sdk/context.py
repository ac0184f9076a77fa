"""The running task's context, and calling a function with the parts of it that the function names.

Every Python task loads this module, so it imports `inspect` and `asyncio` only on use, and `typing` never.
"""

from __future__ import annotations

from types import CoroutineType, FunctionType, GeneratorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Mapping, MutableMapping, Sequence
    from typing import Any

_TAKES_ANY_KEYWORD = 0x08  # inspect.CO_VARKEYWORDS

# A process runs one task, and all its threads see the same context.
_current: MutableMapping[str, Any] | None = None


def get_current_context() -> MutableMapping[str, Any]:
    """The context of the task that is running, under Airflow's names: `ti`, `ds`, `params` and so on."""
    if _current is None:
        raise RuntimeError(
            "there is no context, since no task is running. Call get_current_context() inside a task's function"
        )
    return _current


def set_current_context(context: MutableMapping[str, Any] | None) -> None:
    """Sets what `get_current_context` returns. The runtime calls it, and so may unit tests of a task's function."""
    global _current
    _current = context


def in_task() -> bool:
    return _current is not None


def call_with_context(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], context: Mapping[str, Any]
) -> Any:
    """Calls the function, and runs it to its end if it is `async def` or yields `Metadata`.

    A parameter that `args` and `kwargs` leave open gets the context's value of that name, and `**rest` gets all the
    others. No other value of the context is read.
    """
    positional, by_keyword, takes_any = _parameters(function)
    given = {*positional[: len(args)], *kwargs}
    wanted = context if takes_any else [name for name in by_keyword if name in context]
    result = function(*args, **kwargs, **{name: context[name] for name in wanted if name not in given})
    if isinstance(result, CoroutineType):
        import asyncio

        return asyncio.run(result)
    if isinstance(result, GeneratorType) and _is_generator_function(function):
        return _take_metadata(result, context)
    return result


def _is_generator_function(function: Callable[..., Any]) -> bool:
    import inspect

    return inspect.isgeneratorfunction(inspect.unwrap(function))


def _take_metadata(steps: Generator[Any, None, Any], context: Mapping[str, Any]) -> Any:
    """Runs a generator to its end, adds each `Metadata` that it yields to `outlet_events`, and returns its result."""
    from dagwright.sdk.assets import Metadata
    from dagwright.sdk.exceptions import Refused

    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        if not isinstance(step, Metadata):
            message = f"a task can yield only Metadata, and not a {type(step).__name__}. Return a list of the values"
            raise Refused("NotSerializable", message)
        context["outlet_events"][step.asset].extra.update(step.extra)
        if step.alias:
            context["outlet_events"][step.alias].add(step.asset, step.extra)


def _parameters(function: Callable[..., Any]) -> tuple[Sequence[str], Sequence[str], bool]:
    """The names that take a position, those that take a keyword, and whether there is a `**rest`."""
    # Decorators leave `__wrapped__` or `__signature__` in `__dict__`, and only `inspect` knows how to follow those.
    if isinstance(function, FunctionType) and not function.__dict__:
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        return names[: code.co_argcount], names[code.co_posonlyargcount :], bool(code.co_flags & _TAKES_ANY_KEYWORD)

    import inspect

    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions do not say what they take.
        return (), (), False
    return (
        [each.name for each in found if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)],
        [each.name for each in found if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)],
        any(each.kind is each.VAR_KEYWORD for each in found),
    )
