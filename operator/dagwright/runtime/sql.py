"""Runs a `sql` task. Its transaction commits only if every statement ran and the result fits in an XCom."""

from __future__ import annotations

import sys
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from dagwright.runtime import values
from dagwright.sdk.connections import Connection
from dagwright.sdk.exceptions import Refused

try:
    from dagwright.runtime.databases import Database, connect
    from dagwright.runtime.statements import bind
except ImportError as missing:
    raise Refused(
        "NoSqlDriver", f"{missing}. A sql task needs SQLAlchemy 2: leave `image` out, or derive yours from Dagwright's"
    ) from None

if TYPE_CHECKING:
    from collections.abc import Sequence


class _Rows:
    """Collects rows until they pass the limit."""

    def __init__(self, limit: int) -> None:
        self.rows: list[list[Any]] = []
        self._limit = limit
        self._size = len("[")

    def take(self, row: Sequence[Any]) -> None:
        cells = [_cell(cell) for cell in row]
        self._size += len(values.to_json(values.encode(cells))) + len(",")
        if self._size > self._limit:
            raise Refused(
                "XComTooLarge",
                f"the result passed the limit of {self._limit:,} bytes at row {len(self.rows) + 1:,}. "
                "Leave the rows in a table, and pass on its name or a count",
            )
        self.rows.append(cells)


def _cell(value: Any) -> Any:
    """Types that only one database has, such as ranges and addresses, come as text."""
    try:
        values.encode(value)
    except Refused:
        return [_cell(item) for item in value] if isinstance(value, list) else str(value)
    return value


def run_sql(sql: dict[str, Any], limit: int, keep: bool) -> Any:
    """The last statement's rows, or how many it changed. Without `keep`, rows are read and dropped."""
    connection = Connection.get(sql["connection"])
    parameters = values.decode(sql["parameters"])
    try:
        database = connect(connection)
    except Refused:
        raise
    except Exception as error:
        raise _refusal("ConnectionFailed", f"connection {connection.conn_id!r}", error) from None

    result = None
    for number, statement in enumerate(sql["statements"], 1):
        print(f"Statement {number}: {statement.strip()}")
        rows = _Rows(limit) if keep and number == len(sql["statements"]) else None
        try:
            count = _execute(database, bind(statement, parameters, database.dialect), rows)
        except Refused:
            raise
        except Exception as error:
            raise _refusal("SqlError", f"statement {number}", error) from None
        result = rows.rows if rows and count is None else count
        if count is not None:
            print(f"Rows changed: {count}")
    try:
        database.commit()
    except Exception as error:
        raise _refusal("SqlError", "commit", error) from None
    return result


def _execute(database: Database, statement: Any, rows: _Rows | None) -> int | None:
    """In a thread, since a signal's handler cannot run while the main thread is inside a driver."""
    outcome: Future[int | None] = Future()

    def execute() -> None:
        try:
            outcome.set_result(database.execute(statement, rows.take if rows else lambda _: None))
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=execute, daemon=True)
    try:
        worker.start()
        return outcome.result()
    except (SystemExit, KeyboardInterrupt, Refused):
        _cancel(database, worker)
        raise


def _cancel(database: Database, worker: threading.Thread) -> None:
    """Repeats, because a cancel that reaches the server just before the statement does has no effect."""
    for _ in range(20):
        try:
            database.cancel()
        except Exception as error:
            print(_refusal("SqlError", "could not cancel the statement", error), file=sys.stderr)
            return
        worker.join(0.5)
        if not worker.is_alive():
            return


def _refusal(reason: str, place: str, error: Exception) -> Refused:
    # SQLAlchemy's own message would add the statement's parameters.
    return Refused(reason, f"{place}: {str(getattr(error, 'orig', None) or error).strip()}")
