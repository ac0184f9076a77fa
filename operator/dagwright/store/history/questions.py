"""The questions by name, with their arguments checked. The history API and the local client both ask here."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import ConfigDict, validate_call

from dagwright.store.database import Database
from dagwright.store.history import logs, runs, tasks, xcoms
from dagwright.store.history.reading import Reader
from dagwright.store.history.views import NotFoundError

_ALL: list[Callable[..., Any]] = [
    *(runs.runs, runs.recent, runs.run_row, runs.grid, runs.pool_holders, runs.stored_dags),
    *(runs.covering, runs.removed_dates),
    *(tasks.run, tasks.instances, tasks.attempts, tasks.timeline, tasks.task),
    *(xcoms.xcoms, xcoms.xcom, xcoms.xcom_usage),
    logs.log,
]
QUESTIONS = {question.__name__: question for question in _ALL}


def ask(database: Database, namespace: str, question: str, arguments: Mapping[str, Any]) -> Any:
    """Blocks. Raises `NotFoundError`, or pydantic's `ValidationError` for bad arguments."""
    if question not in QUESTIONS:
        raise NotFoundError(f'The history has no question "{question}". Use a dagwright of the operator\'s version')
    with database.read() as connection:
        return _checked(question)(Reader(database, connection, namespace), **arguments)


@cache
def _checked(question: str) -> Callable[..., Any]:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(QUESTIONS[question])
