"""Database hooks for an image without the providers' own, such as the default one.

Statements go through the runner of `sql` tasks, so a cancel reaches the server.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any, NoReturn

from dagwright.runtime.driver_options import names_columns
from dagwright.runtime.queries import execute_sql
from dagwright.sdk.connections import BaseHook
from dagwright.sdk.declaring import as_list, refuse_unknown
from dagwright.sdk.sql_scripts import sql_settings

_PRIMARY_KEY = """
SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indisprimary AND indrelid = to_regclass(%s)
"""


class DbApiHook(BaseHook):
    conn_name_attr = "conn_id"
    default_conn_name = "default_conn_id"
    placeholder = "%s"

    def __init__(
        self,
        conn_id: str | None = None,
        log_sql: bool = True,
        schema: str | None = None,
        database: str | None = None,
        **options: Any,
    ) -> None:
        self.conn_id = conn_id or options.pop(self.conn_name_attr, self.default_conn_name)
        setattr(self, self.conn_name_attr, self.conn_id)
        self.database = self.schema = database or schema
        refuse_unknown(type(self).__name__, options, [self.conn_name_attr])

    def _execute(self, settings: dict[str, Any]) -> Any:
        return execute_sql({**settings, "connection": self.conn_id, "database": self.database})

    def get_records(self, sql: str | Sequence[str], parameters: Any = None) -> Any:
        """The rows, or for a list of statements those of each. A statement that is no query has None."""
        return self._execute(sql_settings(sql, parameters, True, autocommit=False, split=None, return_last=True))

    def get_first(self, sql: str | Sequence[str], parameters: Any = None) -> Any:
        found = self.get_records(sql, parameters)
        firsts = [next(iter(rows or ()), None) for rows in ([found] if isinstance(sql, str) else found)]
        return firsts[0] if isinstance(sql, str) else firsts

    def run(
        self,
        sql: str | Sequence[str],
        autocommit: bool = False,
        parameters: Any = None,
        handler: Callable[[Any], Any] | None = None,
        split_statements: bool = False,
        return_last: bool = True,
    ) -> Any:
        if handler is None:
            self._execute(sql_settings(sql, parameters, False, autocommit, split_statements or None, return_last=True))
            return None
        # A handler takes the driver's own cursor, and the driver its own style of parameters.
        settings = sql_settings(sql, None, True, autocommit, split_statements, return_last)
        results = []
        with closing(self.get_conn(autocommit)) as connection:
            cursor = connection.cursor()
            for statement in settings["statements"]:
                cursor.execute(statement, *([parameters] if parameters else []))
                results.append(handler(cursor))
            connection.commit()
        return results if settings["result"] == "eachRows" else results[-1]

    def insert_rows(
        self,
        table: str,
        rows: Iterable[Sequence[Any]],
        target_fields: Sequence[str] | None = None,
        commit_every: int = 1000,
        replace: bool = False,
        replace_index: str | Sequence[str] | None = None,
        **_tuning: Any,
    ) -> None:
        """All in one transaction. As in Airflow, the names of the table and its columns are written in as SQL."""
        listed = [tuple(row) for row in rows]
        if not listed:
            return
        columns = f" ({', '.join(target_fields)})" if target_fields else ""
        marks = ", ".join([self.placeholder] * len(listed[0]))
        into = f"INTO {table}{columns} VALUES ({marks})"
        statement = self._upsert(into, table, target_fields, as_list(replace_index)) if replace else f"INSERT {into}"
        with closing(self.get_conn()) as connection:
            connection.cursor().executemany(statement, listed)
            connection.commit()

    def _upsert(self, into: str, table: str, columns: Sequence[str] | None, key: list[str]) -> str:
        return f"REPLACE {into}"

    def get_sqlalchemy_engine(self) -> Any:
        from dagwright.runtime.databases import connect

        database = connect(self.get_connection(self.conn_id), self.database)
        database.abandon()
        return database.engine

    def get_conn(self, autocommit: bool = False) -> Any:
        """The driver's own connection: that of psycopg 3, PyMySQL or sqlite3."""
        engine = self.get_sqlalchemy_engine()
        pooled = engine.raw_connection()
        driver = pooled.driver_connection
        pooled.detach()
        if autocommit:
            engine.dialect.set_isolation_level(driver, "AUTOCOMMIT")
        if names_columns(self.get_connection(self.conn_id)):
            _name_columns(driver, engine.dialect.name)
        return driver

    def get_cursor(self) -> Any:
        return self.get_conn().cursor()

    def get_uri(self) -> str:
        connection = self.get_connection(self.conn_id)
        connection.schema = self.database or connection.schema
        return connection.get_uri()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__} has no {name}. If Airflow's has, install its provider in the task's image"
        )


def _name_columns(driver: Any, dialect: str) -> None:
    if dialect == "postgresql":
        from psycopg.rows import dict_row

        driver.row_factory = dict_row
    elif dialect == "mysql":
        from pymysql.cursors import DictCursor

        driver.cursorclass = DictCursor


class PostgresHook(DbApiHook):
    conn_name_attr = "postgres_conn_id"
    default_conn_name = "postgres_default"

    def _upsert(self, into: str, table: str, columns: Sequence[str] | None, key: list[str]) -> str:
        key = key or [name for (name,) in self.get_records(_PRIMARY_KEY, [table])]
        if not (columns and key):
            raise ValueError("insert_rows with replace needs target_fields, and a replace_index or a primary key")
        changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in key)
        return f"INSERT {into} ON CONFLICT ({', '.join(key)}) DO " + (f"UPDATE SET {changes}" if changes else "NOTHING")


class MySqlHook(DbApiHook):
    conn_name_attr = "mysql_conn_id"
    default_conn_name = "mysql_default"


class SqliteHook(DbApiHook):
    conn_name_attr = "sqlite_conn_id"
    default_conn_name = "sqlite_default"
    placeholder = "?"

    def get_conn(self, autocommit: bool = False) -> Any:
        connection = super().get_conn(autocommit)
        # The SQL runner turns off the driver's implicit transactions. Code that holds the connection expects them.
        connection.isolation_level = None if autocommit else "DEFERRED"
        return connection
