"""The triggers that keep the table `value_usage` equal to what each namespace has in `task_values`.

The database does the counting, so a commit needs no further statement, and the count stays right whoever writes or
deletes, and when a commit is repeated. A value is counted through its run: the run's row must be written before the
value, and deleted after it.

Migration 0002 installs these triggers. To change them, first copy this version into that migration.
"""

from collections.abc import Iterator

import sqlalchemy as sa

# A row's other columns, its encryption and its index entry.
_ROW_BYTES = 100
# PostgreSQL slows down quadratically when one transaction updates one row again and again, so the count is spread out.
_RANDOM_SHARD = "floor(random() * 256)"
_BYTES_OF = {"sqlite": "length(CAST({} AS BLOB))", "postgresql": "octet_length({})"}


def cost_of(task: str, key: str, size: int) -> int:
    """What a value of `size` bytes counts for. Its task and key are stored twice: in the row and in the index."""
    return size + 2 * len(f"{task}{key}".encode()) + _ROW_BYTES


def _cost_in_sql(dialect: str, row: str) -> str:
    return f"({row}.size + 2 * {_BYTES_OF[dialect].format(f'{row}.task || {row}.key')} + {_ROW_BYTES})"


def _add(row: str, shard: str, change: str) -> str:
    return (
        f"INSERT INTO value_usage (namespace, shard, bytes) SELECT namespace, {shard}, {change} FROM runs "
        f"WHERE id = {row}.run_id "
        "ON CONFLICT (namespace, shard) DO UPDATE SET bytes = value_usage.bytes + excluded.bytes;"
    )


def create_triggers(connection: sa.Connection) -> None:
    for statement in _for_sqlite() if connection.dialect.name == "sqlite" else _for_postgresql():
        connection.exec_driver_sql(statement)


def _for_sqlite() -> Iterator[str]:
    for name, event, body in (
        ("count_new_value", "INSERT", _add("NEW", "0", _cost_in_sql("sqlite", "NEW"))),
        ("count_resized_value", "UPDATE OF size", _add("NEW", "0", "NEW.size - OLD.size")),
        ("count_deleted_value", "DELETE", _add("OLD", "0", "-" + _cost_in_sql("sqlite", "OLD"))),
    ):
        yield f"CREATE TRIGGER {name} AFTER {event} ON task_values BEGIN {body} END"


def _for_postgresql() -> Iterator[str]:
    # Deleting must work on a full disk. So it updates one existing row a statement, in a page that has room for that.
    yield "ALTER TABLE value_usage SET (fillfactor = 50)"
    subtract = f"""
        DECLARE freed record; wanted integer := {_RANDOM_SHARD};
        BEGIN
            FOR freed IN
                SELECT (SELECT namespace FROM runs WHERE id = gone.run_id), sum({_cost_in_sql("postgresql", "gone")})
                FROM gone GROUP BY 1
            LOOP
                UPDATE value_usage SET bytes = bytes - freed.sum WHERE namespace = freed.namespace AND shard = coalesce(
                    (SELECT min(shard) FROM value_usage WHERE namespace = freed.namespace AND shard >= wanted),
                    (SELECT max(shard) FROM value_usage WHERE namespace = freed.namespace));
            END LOOP;
        END;"""
    each_row, each_statement = "FOR EACH ROW", "REFERENCING OLD TABLE AS gone FOR EACH STATEMENT"
    for name, event, scope, body in (
        ("count_new_value", "INSERT", each_row, _add("NEW", _RANDOM_SHARD, _cost_in_sql("postgresql", "NEW"))),
        ("count_resized_value", "UPDATE OF size", each_row, _add("NEW", _RANDOM_SHARD, "NEW.size - OLD.size")),
        ("count_deleted_values", "DELETE", each_statement, subtract),
    ):
        # A session keeps a function's plans, which must not be those that suited the tables when they were empty.
        yield (
            f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
            f"SET enable_seqscan = off SET enable_bitmapscan = off AS $$ BEGIN {body} RETURN NULL; END $$"
        )
        yield f"CREATE TRIGGER {name} AFTER {event} ON task_values {scope} EXECUTE FUNCTION {name}()"


def count_existing_values(connection: sa.Connection) -> None:
    """Fills an empty `value_usage`. It reads every value's row, so only the migration does this."""
    connection.exec_driver_sql(
        "INSERT INTO value_usage (namespace, shard, bytes) "
        f"SELECT namespace, 0, sum({_cost_in_sql(connection.dialect.name, 'task_values')}) "
        # CROSS JOIN makes SQLite walk the runs by namespace, so it needs no temporary file to sort the values.
        "FROM runs CROSS JOIN task_values WHERE runs.id = task_values.run_id GROUP BY namespace"
    )
