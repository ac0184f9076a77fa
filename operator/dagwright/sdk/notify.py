"""An entry of a DAG's `notify`."""

from __future__ import annotations

from collections.abc import Sequence

from dagwright.sdk.declaring import as_list


class Notify:
    """Tells the receiver behind `connection` of these events. By default: failed, late, missed and stalled."""

    def __init__(
        self,
        connection: str,
        events: str | Sequence[str] | None = None,
        *,
        to: str | Sequence[str] | None = None,
        message: str | None = None,
        tasks: str | Sequence[str] | None = None,
        except_tasks: str | Sequence[str] | None = None,
    ) -> None:
        self.events = None if events is None else as_list(events)
        self.connection = connection
        self.to = None if to is None else as_list(to)
        self.message = message
        self.tasks = None if tasks is None else as_list(tasks)
        self.except_tasks = None if except_tasks is None else as_list(except_tasks)
