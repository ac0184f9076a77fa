"""Airflow's tasks that decide by a query's first row. They are Python tasks, which need SQLAlchemy and a driver."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from dagwright.runtime.airflow_hooks import DbApiHook
from dagwright.sdk.exceptions import TaskFailure
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.branching import BaseBranchOperator
from dagwright.sdk.operators.sensors import BaseSensorOperator

_YES = ("y", "yes", "t", "true", "1", "on")
_NO = ("n", "no", "f", "false", "0", "off")


class Query(BaseOperator):
    template_fields: Sequence[str] = ("sql", "parameters")
    template_ext: Sequence[str] = (".sql",)

    def __init__(self, *, sql: str, conn_id: str, parameters: Any = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.sql = sql
        self.conn_id = conn_id
        self.parameters = parameters

    def get_db_hook(self) -> DbApiHook:
        return DbApiHook(self.conn_id)

    def first_row(self) -> tuple[Any, ...]:
        row = self.get_db_hook().get_first(self.sql, self.parameters)
        if row is None:
            raise TaskFailure("the query returned no rows")
        return row


class SQLCheckOperator(Query):
    """Fails unless every value of the first row is true."""

    def execute(self, context: Any) -> None:
        if not all(row := self.first_row()):
            raise TaskFailure(f"the check failed: {row} has a false or empty value")


class SQLValueCheckOperator(Query):
    """Fails unless every value of the first row is `pass_value`, or within the fraction `tolerance` of it."""

    template_fields: Sequence[str] = (*Query.template_fields, "pass_value")

    def __init__(self, *, pass_value: Any, tolerance: float | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.pass_value = pass_value
        self.tolerance = tolerance or 0

    def execute(self, context: Any) -> None:
        if not all(map(self._passes, row := self.first_row())):
            raise TaskFailure(f"the check failed: expected {self.pass_value}, and got {row}")

    def _passes(self, value: Any) -> bool:
        try:
            expected = float(str(self.pass_value))
            return abs(float(value) - expected) <= abs(expected) * self.tolerance
        except (TypeError, ValueError):
            return str(value) == str(self.pass_value)


class BranchSQLOperator(Query, BaseBranchOperator):
    def __init__(
        self, *, follow_task_ids_if_true: Sequence[str], follow_task_ids_if_false: Sequence[str], **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false

    def choose_branch(self, context: Any) -> Sequence[str]:
        answer = self.first_row()[0]
        word = str(bool(answer) if isinstance(answer, int) else answer).lower()
        if word not in (*_YES, *_NO):
            raise TaskFailure(f"the query must give a boolean, a whole number, yes or no, and gave {answer!r}")
        return self.follow_task_ids_if_true if word in _YES else self.follow_task_ids_if_false


class SqlSensor(Query, BaseSensorOperator):
    """Asks until the first cell is true, or meets `success`."""

    def __init__(
        self,
        *,
        success: Callable[[Any], object] | None = None,
        failure: Callable[[Any], object] | None = None,
        selector: Callable[[Any], Any] | None = None,
        fail_on_empty: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.success = success
        self.failure = failure
        self.selector = selector
        self.fail_on_empty = fail_on_empty

    def poke(self, context: Any) -> bool:
        row = self.first_row() if self.fail_on_empty else self.get_db_hook().get_first(self.sql, self.parameters)
        if row is None:
            return False
        cell = self.selector(row) if self.selector else row[0]
        if self.failure and self.failure(cell):
            raise TaskFailure(f"{cell!r} meets the sensor's `failure`")
        return bool(self.success(cell) if self.success else cell)
