"""The schema's revision, and migrating. A database from a newer release is refused before anything is written."""

import sqlalchemy as sa

from dagwright.core.failures import FatalError
from dagwright.store.tables import metadata

REVISION = "0004"
VERSION_TABLE = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


class UnusableDatabaseError(FatalError):
    """The database cannot be used as it is, and retrying will not help: a wrong key or a newer schema, say."""


def revision_of(connection: sa.Connection) -> str | None:
    """The schema's revision, or None for a database that Dagwright has not used yet."""
    if not sa.inspect(connection).has_table(VERSION_TABLE.name):
        return None
    revision: str | None = connection.scalar(sa.select(VERSION_TABLE))
    if revision is not None and revision > REVISION:
        raise UnusableDatabaseError(
            f"The database has schema {revision}, from a newer Dagwright than this one ({REVISION}). "
            "It was left as it is. Run the newer release, or restore a backup into an empty database"
        )
    return revision


def migrate(connection: sa.Connection, to: str = REVISION) -> None:
    """Creates or upgrades the schema within the connection's transaction, so wholly or not at all."""
    revision = revision_of(connection)
    if revision is None and to == REVISION:  # A test holds the tables equal to what the migrations give.
        metadata.create_all(connection, checkfirst=False)
        VERSION_TABLE.create(connection, checkfirst=True)
        connection.execute(VERSION_TABLE.insert().values(version_num=to))
    elif revision != to:
        upgrade(connection, to)


def upgrade(connection: sa.Connection, to: str) -> None:
    from alembic import command, config, util  # Slow to import, and rarely needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "dagwright.store:migrations")
    try:
        command.upgrade(settings, to)
    except util.CommandError as error:
        raise UnusableDatabaseError(f"This is not a schema of Dagwright's: {error}") from None
