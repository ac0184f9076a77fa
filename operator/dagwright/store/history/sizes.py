"""How much room the database takes. No table is read."""

from pathlib import Path

import sqlalchemy as sa

from dagwright.store.database import Database


def sizes(database: Database) -> dict[str, int]:
    """In bytes: `database`, and for SQLite `volume` and `volume_free`."""
    if database.volume is None:
        with database.read() as connection:
            return {"database": connection.scalar(sa.select(sa.func.pg_database_size(sa.func.current_database()))) or 0}
    path = Path(database.engine.url.database or "")
    files = sum(file.stat().st_size for file in (path, path.with_name(f"{path.name}-wal")) if file.exists())
    return {"database": files, "volume": database.volume.size, "volume_free": database.volume.free}
