"""Airflow's database hooks. Statements go through the runner of `sql` tasks, so a cancel reaches the server."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

from dagwright.runtime.queries import execute_sql
from dagwright.sdk.connections import BaseHook
from dagwright.sdk.declaring import as_list, refuse, refuse_unknown
from dagwright.sdk.sql_scripts import named_statements


class DbApiHook(BaseHook):
    conn_name_attr = "conn_id"
    default_conn_name = "default_conn_id"
    placeholder = "%s"

    def __init__(self, conn_id: str | None = None, log_sql: bool = True, **options: Any) -> None:
        name, advice = type(self).__name__, "Use a connection whose Secret names that database"
        self.conn_id = conn_id or options.pop(self.conn_name_attr, self.default_conn_name)
        setattr(self, self.conn_name_attr, self.conn_id)
        refuse(name, {option: (options.pop(option, None), advice) for option in ("schema", "database")})
        refuse_unknown(name, options, [self.conn_name_attr])

    def get_records(self, sql: str | Sequence[str], parameters: Any = None) -> list[tuple[Any, ...]]:
        rows = execute_sql(self.conn_id, sql, parameters, split=None)
        return rows if isinstance(rows, list) else []

    def get_first(self, sql: str | Sequence[str], parameters: Any = None) -> tuple[Any, ...] | None:
        return next(iter(self.get_records(sql, parameters)), None)

    def run(
        self,
        sql: str | Sequence[str],
        autocommit: bool = False,
        parameters: Any = None,
        handler: Callable[[Any], Any] | None = None,
        split_statements: bool | None = None,
    ) -> Any:
        if handler is None:
            execute_sql(self.conn_id, sql, parameters, split_statements)
            return None
        # A handler takes the driver's own cursor.
        results = []
        with closing(self.get_conn()) as connection:
            cursor = connection.cursor()
            for statement in named_statements(as_list(sql), None, bool(split_statements))[0]:
                cursor.execute(statement, *([parameters] if parameters else []))
                results.append(handler(cursor))
            connection.commit()
        return results[-1] if isinstance(sql, str) else results

    def insert_rows(
        self,
        table: str,
        rows: Iterable[Sequence[Any]],
        target_fields: Sequence[str] | None = None,
        commit_every: int = 1000,
        replace: bool = False,
        **_tuning: Any,
    ) -> None:
        """All in one transaction. As in Airflow, the names of the table and its columns are written in as SQL."""
        refuse("insert_rows", {"replace": (replace, "Use run, with the database's own statement for an upsert")})
        listed = [tuple(row) for row in rows]
        if not listed:
            return
        columns = f" ({', '.join(target_fields)})" if target_fields else ""
        marks = ", ".join([self.placeholder] * len(listed[0]))
        with closing(self.get_conn()) as connection:
            connection.cursor().executemany(f"INSERT INTO {table}{columns} VALUES ({marks})", listed)
            connection.commit()

    def get_sqlalchemy_engine(self) -> Any:
        from dagwright.runtime.databases import connect

        database = connect(self.get_connection(self.conn_id))
        database.abandon()
        return database.engine

    def get_conn(self) -> Any:
        """The driver's own connection: that of psycopg 3, PyMySQL or sqlite3."""
        pooled = self.get_sqlalchemy_engine().raw_connection()
        driver = pooled.driver_connection
        pooled.detach()
        return driver

    def get_cursor(self) -> Any:
        return self.get_conn().cursor()

    def get_uri(self) -> str:
        return self.get_connection(self.conn_id).get_uri()


class PostgresHook(DbApiHook):
    conn_name_attr = "postgres_conn_id"
    default_conn_name = "postgres_default"


class MySqlHook(DbApiHook):
    conn_name_attr = "mysql_conn_id"
    default_conn_name = "mysql_default"


class SqliteHook(DbApiHook):
    conn_name_attr = "sqlite_conn_id"
    default_conn_name = "sqlite_default"
    placeholder = "?"

    def get_conn(self) -> Any:
        connection = super().get_conn()
        # The SQL runner turns off the driver's implicit transactions. Code that holds the connection expects them.
        connection.isolation_level = "DEFERRED"
        return connection
