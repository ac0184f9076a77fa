"""Airflow's database sessions. There is no such database, so code may be handed a session, but cannot query it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from dagwright.sdk.declaring import UnsupportedName

NEW_SESSION = None
NO_DATABASE = (
    "Airflow's database is not supported. Read this run from the task's context, wait for another Dag with "
    "ExternalTaskSensor, and keep connections in Secrets"
)


class _Session:
    def commit(self) -> None:
        """Nothing can have been written, so there is nothing to end."""

    rollback = flush = close = commit

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UnsupportedName(NO_DATABASE)


@contextlib.contextmanager
def create_session(scoped: bool = True) -> Iterator[_Session]:
    yield _Session()


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the function its `session`, unless the caller has."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        import inspect

        given = inspect.signature(function).bind_partial(*args, **kwargs).arguments
        return function(*args, **kwargs, **({} if "session" in given else {"session": _Session()}))

    return call
