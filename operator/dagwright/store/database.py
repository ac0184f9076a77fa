"""Opening the database, and the transactions that everything else runs in. All of it blocks: call it on a thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from dagwright.store.encryption import Cipher
from dagwright.store.tables import leadership

SCHEMA_REVISION = "0001"
KEY_CHECK = "key check"
# The errors after which the same statement may succeed: the server is away, or the disk is full.
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)

_EPOCH = sa.select(leadership.c.epoch).with_for_update(read=True)
_MIGRATION_LOCK = 0x64616777


class UnusableDatabaseError(Exception):
    """Going on would harm what is stored."""


class DeposedError(Exception):
    """Another replica has become the leader."""


class Database:
    def __init__(self, url: str, key: bytes) -> None:
        self.cipher = Cipher(key)
        self.engine = connect(url)
        self._epoch: int | None = None

    def prepare(self) -> None:
        """Brings the schema up to date, and checks the key."""
        with self.write() as connection:
            migrate(connection)
            check = connection.scalar(sa.select(leadership.c.key_check))
            if check is None:
                connection.execute(
                    leadership.insert().values(id=1, epoch=0, key_check=self.cipher.seal(b"", KEY_CHECK))
                )
                return
            try:
                self.cipher.open(check, KEY_CHECK)
            except InvalidTag:
                raise UnusableDatabaseError(
                    "The encryption key is not the one that this database was written with. Restore that key's Secret"
                ) from None

    def lead(self) -> None:
        """From here on, the transactions of any earlier leader fail."""
        with self.write() as connection:
            epoch = connection.scalar(
                leadership.update().values(epoch=leadership.c.epoch + 1).returning(leadership.c.epoch)
            )
        self._epoch = epoch

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            if self._epoch is not None and connection.scalar(_EPOCH) != self._epoch:
                raise DeposedError("Another replica has taken over the database")
            yield connection

    def read(self) -> sa.Connection:
        return self.engine.connect()

    def close(self) -> None:
        self.engine.dispose()


def connect(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = sa.URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        engine = sa.create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10},
            hide_parameters=True,
        )
        sa.event.listen(engine, "connect", _set_up_postgresql)
    elif parsed.get_backend_name() == "sqlite" and parsed.database:
        Path(parsed.database).parent.mkdir(parents=True, exist_ok=True)
        engine = sa.create_engine(parsed, connect_args={"timeout": 30}, hide_parameters=True)
        sa.event.listen(engine, "connect", _set_up_sqlite)
    else:
        raise UnusableDatabaseError("The database URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME")
    return engine


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions, which then cover migrations too.
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864")


def _set_up_postgresql(connection: Any, _: object) -> None:
    # A leader that freezes in a transaction holds the epoch's lock, and must not keep its successor out.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.commit()


def migrate(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    exists = sa.inspect(connection).has_table("alembic_version")
    revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if exists else None
    if revision == SCHEMA_REVISION:
        return
    if revision is not None and revision > SCHEMA_REVISION:
        raise UnusableDatabaseError(
            f"The database has schema {revision}, from a newer Dagwright than this one ({SCHEMA_REVISION}). "
            "It was left as it is. Run the newer release, or restore a backup"
        )
    from alembic import command, config  # Slow to import, and rarely needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "dagwright.store:migrations")
    command.upgrade(settings, "head")
