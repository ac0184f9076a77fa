"""Connections to SQLite and PostgreSQL, set up so that both keep the same promises.

A commit that was confirmed is on disk. An error is an `OperationalError` only if waiting can cure it. Nothing is left
in a PostgreSQL session from one transaction to the next, so a pooler may hand each to another.
"""

import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dagwright.store.schema import UnusableDatabaseError
from dagwright.store.urls import has_several_hosts, parse_url
from dagwright.store.volume import PAGE_BYTES, Volume
from dagwright.store.write_lock import LOCK_TIMEOUT

# The URL's own options replace these. They notice within 20 s a server that has silently gone.
_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10, "keepalives_interval": 3}
_SETTINGS = {
    # A process that freezes, or whose machine vanishes, must not keep its locks.
    "idle_in_transaction_session_timeout": "'10s'",
    "tcp_keepalives_idle": 10,
    "tcp_keepalives_interval": 3,
    "synchronous_commit": "on",
    # Compiling a query takes longer than any of these runs.
    "jit": "off",
}
# Under a server's stricter default, a write would not see the epoch that it had waited for.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED" + "".join(f"; SET LOCAL {k} = {v}" for k, v in _SETTINGS.items())
_READ_ONLY, _PAST_A_LIMIT = "25006", "54"
_TRIES_TO_OPEN = 10
_CHECKPOINT_PAGES = 1000
_OLDEST_SQLITE, _OLDEST_POSTGRESQL = (3, 30), 12


def connect(url: str) -> sa.Engine:
    try:
        parsed = parse_url(url.strip())
    except (sa.exc.ArgumentError, ValueError):
        parsed = sa.URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        try:
            engine = _postgresql(parsed)
        except sa.exc.ArgumentError as error:
            raise UnusableDatabaseError(f"The database URL's hosts and ports cannot be used: {error}") from None
    elif parsed.get_backend_name() == "sqlite" and parsed.database and parsed.database != ":memory:":
        engine = _sqlite(parsed, Path(parsed.database))
    else:
        raise UnusableDatabaseError("The database URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME")
    sa.event.listen(engine, "handle_error", _classify)
    return engine


def _sqlite(url: sa.URL, file: Path) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        oldest = "{}.{}".format(*_OLDEST_SQLITE)
        raise UnusableDatabaseError(f"This Python has SQLite {sqlite3.sqlite_version}. Use one with {oldest} or later")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnusableDatabaseError(f"Cannot make the database's folder: {error}") from None
    # Transactions are begun by hand, and then cover migrations too.
    engine = sa.create_engine(
        url, connect_args={"timeout": LOCK_TIMEOUT, "isolation_level": None}, hide_parameters=True
    )
    sa.event.listen(engine, "connect", lambda connection, _: _set_up_sqlite(connection, Volume(str(file))))
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, volume: Volume) -> None:
    # Of several processes that switch a new file to WAL at once, SQLite refuses all but one, whatever the timeout.
    for tries_left in reversed(range(_TRIES_TO_OPEN)):
        try:
            # This lets the file shrink later. It can only be chosen for a new file, and on another it would write.
            if connection.execute("PRAGMA page_count").fetchall() == [(0,)]:
                connection.executescript("PRAGMA auto_vacuum=INCREMENTAL")
            connection.executescript("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.01)
    # The reserve must have room for a checkpoint. Some builds overwrite deleted pages, which takes as much WAL again.
    checkpoint_pages = min(_CHECKPOINT_PAGES, max(1, volume.reserve_size // 4 // PAGE_BYTES))
    connection.executescript(
        f"PRAGMA synchronous=FULL; PRAGMA secure_delete=FAST; PRAGMA wal_autocheckpoint={checkpoint_pages}; "
        f"PRAGMA journal_size_limit={volume.reserve_size}"
    )


def _postgresql(url: sa.URL) -> sa.Engine:
    defaults: dict[str, Any] = {**_TIMEOUTS, "application_name": "dagwright"}
    if has_several_hosts(url):
        defaults["target_session_attrs"] = "read-write"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={name: value for name, value in defaults.items() if name not in url.query}
        # A prepared statement lives in the session, and keeps the plan that suited its tables when they were empty.
        | {"prepare_threshold": None, "client_encoding": "UTF8"},
        # So that the driver's BEGIN does not come before ours, which carries the settings in the same round trip.
        isolation_level="AUTOCOMMIT",
        use_native_hstore=False,
        hide_parameters=True,
    )
    sa.event.listen(engine, "connect", _check_postgresql)
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(_BEGIN))
    return engine


def _check_postgresql(connection: Any, _: object) -> None:
    version, encoding = connection.info.server_version // 10_000, connection.info.parameter_status("server_encoding")
    if version < _OLDEST_POSTGRESQL:
        raise UnusableDatabaseError(f"The server is PostgreSQL {version}. Use {_OLDEST_POSTGRESQL} or later")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise UnusableDatabaseError(
            f"The database's encoding is {encoding}, which cannot hold all text. Create one with ENCODING 'UTF8'"
        )


def _classify(context: sa.engine.ExceptionContext) -> Exception | None:
    error = context.original_exception
    state = getattr(error, "sqlstate", None) or ""
    if state == _READ_ONLY:
        # After a failover this connection still leads to the old server. A new one finds the new.
        context.is_disconnect = True
    elif state.startswith(_PAST_A_LIMIT) or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        # The drivers call these operational, but the statement would fail again for ever.
        return sa.exc.ProgrammingError(context.statement, None, error)
    return None
