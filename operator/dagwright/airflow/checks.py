"""SQL checks, branch and sensor for an image without the provider's own. They need SQLAlchemy and a driver."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import ge, gt, le, lt
from typing import Any

from dagwright.airflow.hooks import DbApiHook
from dagwright.sdk.declaring import DeclarationError, refuse_unknown
from dagwright.sdk.exceptions import FailTask, TaskFailure
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.branching import BaseBranchOperator
from dagwright.sdk.operators.sensors import BaseSensorOperator
from dagwright.sdk.operators.sql import database_of

_YES = ("y", "yes", "t", "true", "1", "on")
_NO = ("n", "no", "f", "false", "0", "off")
_MEASURES = {
    "null_check": "COUNT(*) - COUNT({0})",
    "distinct_check": "COUNT(DISTINCT {0})",
    "unique_check": "COUNT({0}) - COUNT(DISTINCT {0})",
    "min": "MIN({0})",
    "max": "MAX({0})",
}
# Each comparison, with the side to which a tolerance moves its bound.
_BOUNDS = {
    "greater_than": [(gt, -1)],
    "geq_to": [(ge, -1)],
    "less_than": [(lt, 1)],
    "leq_to": [(le, 1)],
    "equal_to": [(ge, -1), (le, 1)],
}


class Query(BaseOperator):
    template_fields: Sequence[str] = ("sql", "parameters")
    template_ext: Sequence[str] = (".sql",)

    def __init__(
        self,
        *,
        sql: str | Sequence[str],
        conn_id: str,
        parameters: Any = None,
        database: str | None = None,
        hook_params: Mapping[str, Any] | None = None,
        retry_on_failure: bool = True,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.database = database_of(self.task_id, database, hook_params)
        self._failure = TaskFailure if retry_on_failure else FailTask
        self.sql = sql
        self.conn_id = conn_id
        self.parameters = parameters

    def get_db_hook(self) -> DbApiHook:
        return DbApiHook(self.conn_id, database=self.database)

    def first_row(self, query: str | None = None) -> tuple[Any, ...]:
        row = self.get_db_hook().get_first(query or self.sql, self.parameters)
        if row is None:
            raise self._failure("the query returned no rows")
        return tuple(row.values() if isinstance(row, dict) else row)


class SQLCheckOperator(Query):
    """Fails unless every value of the first row is true."""

    def execute(self, context: Any) -> None:
        if not all(row := self.first_row()):
            raise self._failure(f"the check failed: {row} has a false or empty value")


class SQLValueCheckOperator(Query):
    """Fails unless every value of the first row is `pass_value`, or within the fraction `tolerance` of it."""

    template_fields: Sequence[str] = (*Query.template_fields, "pass_value")

    def __init__(self, *, pass_value: Any, tolerance: float | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.pass_value = pass_value
        self.tolerance = tolerance or 0

    def execute(self, context: Any) -> None:
        if not all(map(self._passes, row := self.first_row())):
            raise self._failure(f"the check failed: expected {self.pass_value}, and got {row}")

    def _passes(self, value: Any) -> bool:
        try:
            expected = float(str(self.pass_value))
            return abs(float(value) - expected) <= abs(expected) * self.tolerance
        except (TypeError, ValueError):
            return str(value) == str(self.pass_value)


class SQLThresholdCheckOperator(Query):
    """Fails unless the first cell is between two bounds, each a number or a query."""

    template_fields: Sequence[str] = (*Query.template_fields, "min_threshold", "max_threshold")

    def __init__(self, *, min_threshold: Any, max_threshold: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.min_threshold = min_threshold
        self.max_threshold = max_threshold

    def execute(self, context: Any) -> None:
        found, lowest, highest = self.first_row()[0], self._bound(self.min_threshold), self._bound(self.max_threshold)
        if found is None or not lowest <= found <= highest:
            raise self._failure(f"the check failed: {found} is not between {lowest} and {highest}")

    def _bound(self, given: Any) -> Any:
        try:
            return float(given)
        except ValueError:
            return self.first_row(given)[0]


class _Checks(Query):
    """Several checks of one table. Each is a query in `sql`, where the operator renders its templates as SQL."""

    template_fields: Sequence[str] = ("sql", "partition_clause")

    def __init__(self, *, accept_none: bool, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.accept_none = accept_none

    def report(self, failed: list[str]) -> None:
        if failed:
            raise self._failure(f"these checks failed: {'; '.join(failed)}")


def _rows_of(table: str, *clauses: str | None) -> str:
    where = " AND ".join(f"({clause})" for clause in clauses if clause)
    return f"{table} WHERE {where}" if where else str(table)


class SQLTableCheckOperator(_Checks):
    """Fails unless each `check_statement` holds, for the table if it aggregates and else for every row."""

    def __init__(
        self,
        *,
        table: str,
        checks: Mapping[str, Mapping[str, str]],
        partition_clause: str | None = None,
        accept_none: bool = False,
        **arguments: Any,
    ) -> None:
        queries = [
            f"SELECT MIN(holds) FROM (SELECT CASE WHEN {check['check_statement']} THEN 1 ELSE 0 END AS holds "
            f"FROM {_rows_of(table, partition_clause, check.get('partition_clause'))}) AS checked"
            for check in checks.values()
        ]
        super().__init__(sql=queries, accept_none=accept_none, **arguments)
        self._names = list(checks)

    def execute(self, context: Any) -> None:
        found = {name: self.first_row(query)[0] for name, query in zip(self._names, self.sql)}
        self.report([name for name, holds in found.items() if not (holds or (holds is None and self.accept_none))])


class SQLColumnCheckOperator(_Checks):
    """Fails unless each measure of each column is within its bounds, which `tolerance` widens by a fraction."""

    def __init__(
        self,
        *,
        table: str,
        column_mapping: Mapping[str, Mapping[str, Mapping[str, Any]]],
        partition_clause: str | None = None,
        accept_none: bool = True,
        **arguments: Any,
    ) -> None:
        self._checks = [(column, *check) for column, checks in column_mapping.items() for check in checks.items()]
        queries = []
        for column, measure, bounds in self._checks:
            refuse_unknown("column_mapping", [measure], _MEASURES)
            refuse_unknown("column_mapping", bounds, [*_BOUNDS, "tolerance", "partition_clause"])
            if _BOUNDS.keys().isdisjoint(bounds):
                raise DeclarationError(f"{measure} of {column} needs one of {', '.join(_BOUNDS)}")
            rows = _rows_of(table, partition_clause, bounds.get("partition_clause"))
            queries.append(f"SELECT {_MEASURES[measure].format(column)} FROM {rows}")
        super().__init__(sql=queries, accept_none=accept_none, **arguments)

    def execute(self, context: Any) -> None:
        found = [(*check, self.first_row(query)[0]) for check, query in zip(self._checks, self.sql)]
        self.report(
            [
                f"{measure} of {column} is {value}, for {dict(bounds)}"
                for column, measure, bounds, value in found
                if not _is_within(0 if value is None and self.accept_none else value, bounds)
            ]
        )


def _is_within(value: Any, bounds: Mapping[str, Any]) -> bool:
    tolerance = bounds.get("tolerance")
    return value is not None and all(
        compare(value, bounds[name] + side * abs(bounds[name]) * tolerance if tolerance else bounds[name])
        for name in _BOUNDS.keys() & bounds
        for compare, side in _BOUNDS[name]
    )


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
            raise self._failure(f"the query must give a boolean, a whole number, yes or no, and gave {answer!r}")
        return self.follow_task_ids_if_true if word in _YES else self.follow_task_ids_if_false


class SqlSensor(Query, BaseSensorOperator):
    """Polls until the first cell is true, or meets `success`."""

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
        cell = self.selector(row) if self.selector else next(iter(row.values() if isinstance(row, dict) else row))
        if self.failure and self.failure(cell):
            raise TaskFailure(f"{cell!r} meets the sensor's `failure`")
        return bool(self.success(cell) if self.success else cell)
