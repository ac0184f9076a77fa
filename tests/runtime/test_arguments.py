"""Which values of the context a function is called with."""

import functools

import pytest

from dagwright.sdk.context import call_with_context, get_current_context
from dagwright.sdk.variables import Variable

CONTEXT = {"ds": "2026-03-01", "ti": "the instance", "params": {}}


def plain(rows, /, ds, *, ti=None, other=1):
    return rows, ds, ti, other


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Job:
    def __call__(self, rows, /, ds, *, ti=None, other=1):
        return rows, ds, ti, other


async def later(rows, /, ds, *, ti=None, other=1):
    return rows, ds, ti, other


@pytest.mark.parametrize("function", [plain, decorated(plain), Job(), Job().__call__, functools.partial(plain), later])
def test_open_parameters_are_filled_by_name(function):
    assert call_with_context(function, [3], {}, CONTEXT) == (3, "2026-03-01", "the instance", 1)
    assert call_with_context(function, [3, "mine"], {"ti": None}, CONTEXT) == (3, "mine", None, 1)


def test_double_star_takes_the_rest():
    assert call_with_context(lambda ds, **rest: rest, ["mine"], {"ti": 1}, CONTEXT) == {"ti": 1, "params": {}}


def test_a_built_in_gets_only_its_arguments():
    assert call_with_context(max, [1, 2], {}, CONTEXT) == 2


def test_outside_a_task_the_error_says_what_to_do():
    with pytest.raises(RuntimeError, match="inside a task's function"):
        get_current_context()
    with pytest.raises(RuntimeError, match=r"\{\{ var.value.get\('region'\) \}\}"):
        Variable.get("region", default_var="eu")
