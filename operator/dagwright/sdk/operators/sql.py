"""Tasks that run SQL. They compile to `sql` tasks, so they need no driver where the DAG is compiled."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from dagwright.sdk.declaring import DeclarationError, refuse
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.references import Reference

if TYPE_CHECKING:
    from typing import Unpack

    from dagwright.sdk.options import TaskOptions


def fetch_all_handler(cursor: Any) -> Any:
    return None if cursor.description is None else cursor.fetchall()


def fetch_one_handler(cursor: Any) -> Any:
    return None if cursor.description is None else cursor.fetchone()


class SQLExecuteQueryOperator(BaseOperator):
    """Runs the statements in one transaction. The result is the last one's rows, or its row count."""

    runs_without_python = True
    runs_python_for = ("success", "failure")
    template_fields: Sequence[str] = ("sql", "parameters")
    template_ext: Sequence[str] = (".sql",)
    runner: ClassVar[Callable[..., Any] | None] = None
    """What runs SQL inside a Python task. The runtime sets it."""

    def __init__(
        self,
        *,
        task_id: str,
        sql: str | Sequence[str] | Reference,
        conn_id: str | None = None,
        parameters: Mapping[str, Any] | Sequence[Any] | None = None,
        autocommit: bool = False,
        split_statements: bool | None = None,
        return_last: bool = True,
        handler: object = None,
        database: str | None = None,
        hook_params: Mapping[str, Any] | None = None,
        show_return_value_in_logs: bool = False,
        **options: Unpack[TaskOptions],
    ) -> None:
        unsupported = {
            "return_last=False": (not return_last, "Declare a task for each result that is needed"),
            "handler": (handler not in (None, fetch_all_handler), "Convert the rows in the task that reads them"),
            "database": (database, "Use a connection whose Secret names that database"),
            "hook_params": (hook_params, "Put those settings in the connection's Secret"),
        }
        refuse(task_id, unsupported)
        if not conn_id:
            raise DeclarationError(f"{task_id} needs conn_id, the Secret that says which database to use")
        super().__init__(task_id=task_id, **options)
        self.sql = sql
        self.conn_id = conn_id
        self.parameters = parameters
        self.split_statements = split_statements

    def execute(self, context: Any) -> Any:
        runner = SQLExecuteQueryOperator.runner
        if runner is None:
            return super().execute(context)
        return runner(self.conn_id, self.sql, self.parameters, self.split_statements)
