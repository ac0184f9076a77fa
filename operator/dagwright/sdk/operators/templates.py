"""Tasks whose work is that of a TaskTemplate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.operators.base import BaseOperator

if TYPE_CHECKING:
    from typing import Unpack

    from dagwright.sdk.options import TaskOptions


class TemplateTask(BaseOperator):
    """Does what the TaskTemplate `uses` of the Dag's namespace says. `arguments` are a manifest's `with`."""

    runs_without_python = True
    template_fields: Sequence[str] = ("arguments",)

    def __init__(
        self, *, task_id: str, uses: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[TaskOptions]
    ) -> None:
        super().__init__(task_id=task_id, **options)
        self.uses = uses
        self.arguments = arguments
