"""Runs a `sql` task. Its transaction commits only if every statement ran and the result fits in an XCom."""

from __future__ import annotations

import sys
import threading
from concurrent.futures import Future
from itertools import accumulate
from typing import Any

from dagwright.runtime import values
from dagwright.runtime.driver_options import names_columns
from dagwright.runtime.job import Job
from dagwright.runtime.rows import Rows
from dagwright.sdk.connections import Connection
from dagwright.sdk.exceptions import Refused
from dagwright.sdk.sql_scripts import may_have_body, split_script

try:
    from dagwright.runtime.binding import bind, escapes_percent
    from dagwright.runtime.databases import Database, connect
except ImportError as missing:
    raise Refused(
        "NoSqlDriver", f"{missing}. A sql task needs SQLAlchemy 2: leave `image` out, or derive yours from Dagwright's"
    ) from None


def run(job: Job) -> Any:
    return run_sql(job.settings, job.limit, job.needs_value or job.is_sensor)


def run_sql(sql: dict[str, Any], limit: int, keep: bool) -> Any:
    """Returns what `result` asks for. Without `keep`, rows are read and dropped."""
    connection = Connection.get(sql["connection"])
    parameters, wanted = values.decode(sql["parameters"]), sql.get("result", "last")
    try:
        database = connect(connection, sql.get("database"), sql.get("autocommit", False))
    except Refused:
        raise
    except Exception as error:
        raise _refusal("ConnectionFailed", f"connection {connection.conn_id!r}", error) from None

    entries = [_statements(script, database.dialect) for script in sql["statements"]]
    statements = [each for parts in entries for each in parts]
    escaped = escapes_percent(statements, parameters, database.dialect, database.paramstyle)
    last_of_entry = set(accumulate(map(len, entries)))
    by_name, tuples = names_columns(connection), sql.get("tuples", False)
    results: list[Any] = []
    used = 0
    for number, statement in enumerate(statements, 1):
        print(f"Statement {number}: {statement.strip()}")
        counts = number in last_of_entry if wanted == "eachRows" else number == len(statements)
        rows = Rows(limit, keep and counts, by_name, used, tuples)
        try:
            count = _execute(database, bind(statement, parameters, database.dialect, escaped), rows)
        except Refused as refusal:
            raise refusal.with_traceback(None) from None
        except Exception as error:
            raise _refusal("SqlError", f"statement {number}", error) from None
        if count is not None:
            print(f"Rows changed: {count}")
        if counts:
            results.append(rows.kept if count is None else count if wanted == "last" else None)
            used = rows.size + len("null,")
    try:
        database.commit()
    except Exception as error:
        raise _refusal("SqlError", "commit", error) from None
    return results if wanted == "eachRows" else results[-1] if results else None


def _statements(script: str, dialect: str) -> list[str]:
    """The drivers of SQLite and MySQL take one statement at a time. Any other gets the whole script.

    So do these two if it may be a trigger or a routine, which must never be cut.
    """
    if dialect not in ("sqlite", "mysql") or may_have_body(script, dialect):
        return [script]
    return [statement.text for statement in split_script(script, dialect)] or [script]


def _execute(database: Database, statement: Any, rows: Rows) -> int | None:
    """Runs the statement in a thread, since a signal handler cannot run while the main thread is inside a driver."""
    outcome: Future[int | None] = Future()

    def execute() -> None:
        try:
            outcome.set_result(database.execute(statement, rows))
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
    """Cancels the statement, repeatedly: a cancel that reaches the server just before the statement has no effect."""
    for _ in range(20):
        try:
            database.cancel()
        except Exception as error:
            print(_refusal("SqlError", "could not cancel the statement", error), file=sys.stderr)
            return
        worker.join(0.5)
        if not worker.is_alive():
            database.abandon()
            return


def _refusal(reason: str, place: str, error: Exception) -> Refused:
    # SQLAlchemy's own message would add the statement's parameters.
    return Refused(reason, f"{place}: {str(getattr(error, 'orig', None) or error).strip()}")
