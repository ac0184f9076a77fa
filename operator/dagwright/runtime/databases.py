"""What differs between databases: how to connect, how to read rows one by one, and how to stop a statement."""

from __future__ import annotations

import select
import sqlite3
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

from sqlalchemy import URL, NullPool, create_engine, event

from dagwright.runtime import driver_options
from dagwright.sdk.connection_forms import host_and_port, is_host_list
from dagwright.sdk.exceptions import Refused

if TYPE_CHECKING:
    from sqlalchemy import CursorResult, TextClause

    from dagwright.runtime.rows import Rows
    from dagwright.sdk.connections import Connection

# For the types whose name is not SQLAlchemy's, or whose default driver is not the one in Dagwright's image.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}


class Database:
    """One connection with one transaction, or with none. This class serves any SQLAlchemy dialect."""

    restore_options = staticmethod(driver_options.restore_types)

    def __init__(self, url: URL, options: dict[str, Any], autocommit: bool, **connect_args: Any) -> None:
        url = url.set(query=driver_options.as_text(options))
        self.engine = create_engine(url, poolclass=NullPool, connect_args=connect_args)
        event.listen(self.engine, "do_connect", lambda _d, _r, _a, named: self.restore_options(named, options))
        self._connection = self.engine.connect()
        if autocommit:
            self._connection.execution_options(isolation_level="AUTOCOMMIT")
        self._connection.begin()
        self._driver: Any = self._connection.connection.driver_connection
        self.dialect = self.engine.dialect.name
        self.paramstyle = self.engine.dialect.paramstyle
        self._result: CursorResult[Any] | None = None

    def execute(self, statement: TextClause, rows: Rows) -> int | None:
        """Gives a query's rows to `rows` as they arrive. For any other statement, returns how many rows it changed."""
        streaming = {"stream_results": True, "max_row_buffer": 1}
        result = self._result = self._connection.execute(statement, execution_options=streaming)
        if not result.returns_rows:
            return max(result.rowcount, 0)
        rows.begin(result.keys())
        for row in result:
            rows.add(row)
        return None

    def cancel(self) -> None:
        """Stops the running statement, from another thread. If the driver cannot, closing the connection stops it."""
        if hasattr(self._driver, "cancel"):
            self._driver.cancel()

    def abandon(self) -> None:
        """Closes the connection, which rolls back. A cancelled query's unread rows end in an error."""
        with suppress(Exception):
            if self._result:
                self._result.cursor.close()
        self._connection.invalidate()

    def commit(self) -> None:
        self._connection.commit()
        self._connection.close()


class Postgres(Database):
    restore_options = staticmethod(driver_options.restore_for_psycopg)

    def execute(self, statement: TextClause, rows: Rows) -> int | None:
        """Uses libpq directly, since a psycopg cursor can stream only a statement that is known to be a query."""
        import psycopg
        from psycopg.adapt import Transformer
        from psycopg.pq import ExecStatus, TransactionStatus

        link = self._driver.pgconn
        if link.transaction_status == TransactionStatus.IDLE:
            self._driver.execute("")  # psycopg begins its transaction on first use.
        compiled = statement.compile(dialect=self.engine.dialect, compile_kwargs={"render_postcompile": True})
        # Bound by the driver, as in Airflow, so that parameters also work in DDL and among several statements.
        query = psycopg.ClientCursor(self._driver).mogrify(str(compiled), compiled.params)
        link.send_query(query.encode(self._driver.info.encoding))
        link.set_single_row_mode()
        loader, count, first = Transformer(self._driver), None, True
        while (result := self._next_result()) is not None:
            if first:
                rows.begin(result.fname(column).decode(self._driver.info.encoding) for column in range(result.nfields))
            if result.status == ExecStatus.SINGLE_TUPLE:
                loader.set_pgresult(result, set_loaders=first)
                rows.add(loader.load_row(0, tuple))
            elif result.status == ExecStatus.TUPLES_OK:
                count = None
            elif result.status in (ExecStatus.COMMAND_OK, ExecStatus.EMPTY_QUERY):
                count = result.command_tuples or 0
            elif result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result, self._driver.info.encoding)
            else:
                raise psycopg.NotSupportedError("COPY cannot read from or write to a task. Name a file or a program")
            first = result.status != ExecStatus.SINGLE_TUPLE
        return count

    def _next_result(self) -> Any:
        link = self._driver.pgconn
        while (unsent := link.flush()) or link.is_busy():
            select.select([link.socket], [link.socket] if unsent else [], [])
            link.consume_input()
        return link.get_result()

    def cancel(self) -> None:
        self._driver.cancel_safe(timeout=10)


class MySql(Database):
    restore_options = staticmethod(driver_options.restore_for_pymysql)

    def cancel(self) -> None:
        with self.engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {self._driver.thread_id():d}")


class Sqlite(Database):
    def __init__(self, url: URL, options: dict[str, Any], autocommit: bool) -> None:
        for cls in (date, time, Decimal, UUID):
            sqlite3.register_adapter(cls, str)
        sqlite3.register_adapter(datetime, str)
        # By default the driver would run CREATE and DROP outside the transaction.
        super().__init__(url, options, autocommit, isolation_level=None, check_same_thread=False, timeout=60)
        if not autocommit:
            self._driver.execute("BEGIN")

    def execute(self, statement: TextClause, rows: Rows) -> int | None:
        before = self._driver.total_changes
        count = super().execute(statement, rows)
        # The driver does not count for a statement that begins with WITH.
        return self._driver.total_changes - before if count == 0 else count

    def cancel(self) -> None:
        self._driver.interrupt()


_DATABASES: dict[str, type[Database]] = {"postgresql+psycopg": Postgres, "mysql+pymysql": MySql}


def connect(connection: Connection, database: str | None = None, autocommit: bool = False) -> Database:
    """`database` takes the place of the connection's own."""
    if not connection.conn_type:
        raise Refused(
            "InvalidConnection",
            f"the connection {connection.conn_id!r} does not say what database it is. "
            "Give its Secret a `type`, such as postgres, mysql or sqlite, or a `uri` that starts with one",
        )
    driver = _DRIVERS.get(connection.conn_type, connection.conn_type)
    options = driver_options.for_driver(connection)
    if driver.partition("+")[0] == "sqlite":
        # Airflow keeps the path in `host`.
        return Sqlite(URL.create(driver, database=connection.host or connection.schema), options, autocommit)
    host, port = connection.host, connection.port
    if host and is_host_list(host) and driver.partition("+")[0] == "postgresql":
        # SQLAlchemy takes libpq's list of servers only as options.
        hosts, ports = zip(*map(host_and_port, host.split(",")))
        given = str(options.get("port") or port or "")
        listed = given if "," in given else ",".join(each or given for each in ports)
        options = {"host": ",".join(hosts), **options, "port": listed}
        host = port = None
    url = URL.create(driver, connection.login, connection.password, host, port, database or connection.schema)
    return _DATABASES.get(driver, Database)(url, options, autocommit)
