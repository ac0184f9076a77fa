"""The template of a notification's text. It has `event`, and those of a task's names that outlast the run."""

import math
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NoReturn

from dagwright.core import notices
from dagwright.core.failures import TaskError
from dagwright.core.lookups import Pull
from dagwright.resources.problems import suggestion
from dagwright.sdk.context_names import DATE_FORMATS
from dagwright.templates.inspecting import Inspection
from dagwright.templates.names import MEMBERS
from dagwright.templates.syntax import ENVIRONMENT

_DATES = ("logical_date", "data_interval_start", "data_interval_end")
# Each name with its members. None stands for any.
_NAMES: dict[str, Any] = {
    "event": notices.MEMBERS,
    "dag": MEMBERS["dag"],
    "dag_run": ("dag_id", "run_id", "run_type", "run_after", *_DATES),
    "var": MEMBERS["var"],
    **dict.fromkeys(("run_id", "params", "macros", *_DATES, *DATE_FORMATS)),
}


def errors_of_message(inspection: Inspection) -> Iterator[str]:
    if inspection.error:
        yield inspection.error
    yield from (f'no filter "{name}".{suggestion(name, ENVIRONMENT.filters)}' for name in inspection.unknown_filters)
    yield from (f'no test "{name}".{suggestion(name, ENVIRONMENT.tests)}' for name in inspection.unknown_tests)
    for name, *keys in inspection.required:
        if name not in _NAMES:
            hint = suggestion(name, _NAMES) or " What happened is in `event`."
            yield f'no name "{name}" in a notification.{hint}'
        elif keys and _NAMES[name] is not None and keys[0] not in _NAMES[name]:
            hint = suggestion(keys[0], _NAMES[name]) or f" It has {', '.join(_NAMES[name])}."
            yield f'{name} has no "{keys[0]}".{hint}'


class OnlyVariables:
    """The `Lookups` of a message, whose run may be gone."""

    def __init__(self, variable: Callable[[str], Awaitable[str | None]]) -> None:
        self._variable = variable

    async def variable(self, name: str) -> str | None:
        return await self._variable(name)

    async def pull(self, pull: Pull, room: float = math.inf) -> NoReturn:
        raise TaskError("TemplateError", "a notification cannot read XComs")

    async def asset_events(self, asset: str, newest_first: bool, past: int | None) -> NoReturn:
        raise TaskError("TemplateError", "a notification cannot read the updates of assets")

    async def task_details(self, task: str, map_index: int | None = None) -> NoReturn:
        raise TaskError("TemplateError", "a notification has its tasks in event.tasks")
