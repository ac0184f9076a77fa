"""The template of a notification's text. It has `event`, and those of a task's names that outlast the run."""

import math
from collections.abc import Awaitable, Callable, Iterator
from typing import NoReturn

from dagwright.core import notices
from dagwright.core.failures import TaskError
from dagwright.core.lookups import Pull
from dagwright.sdk.context_names import DATE_FORMATS
from dagwright.templates.errors import Names, errors_among
from dagwright.templates.inspecting import Inspection
from dagwright.templates.names import MEMBERS

_DATES = ("logical_date", "data_interval_start", "data_interval_end")
_NAMES: Names = {
    "event": notices.MEMBERS,
    "dag": MEMBERS["dag"],
    "dag_run": ("dag_id", "run_id", "run_type", "run_after", "url", *_DATES),
    "run": ("url",),
    "var": MEMBERS["var"],
    **dict.fromkeys(("run_id", "params", "macros", *_DATES, *DATE_FORMATS)),
}


def errors_of_message(inspection: Inspection) -> Iterator[str]:
    return errors_among(inspection, _NAMES, "a notification", "What happened is in `event`")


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
