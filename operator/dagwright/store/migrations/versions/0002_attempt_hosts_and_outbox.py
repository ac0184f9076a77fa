"""Separates an attempt from its pod, and adds the outbox, variables, edges of versions, runs' origins and two tallies.

Those are the usage of values, and the dates of removed runs.

It changes no existing row, so it needs only a few pages of free space. Logs, params and messages get a column for
their key, and the operator encrypts the existing ones later.
"""

import sqlalchemy as sa
from alembic import op

from dagwright.store.usage_triggers import count_existing_values, create_triggers

revision = "0002"
down_revision = "0001"

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.alter_column("task_values", "scope", new_column_name="kind")
    op.add_column("versions", sa.Column("edges", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("origin", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("dropped_tasks", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("notified", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("given_id", _NAME, nullable=True))
    is_given, columns = sa.text("given_id IS NOT NULL"), ["namespace", "dag", "given_id"]
    op.create_index("runs_by_given_id", "runs", columns, sqlite_where=is_given, postgresql_where=is_given)
    op.add_column("dags", sa.Column("expected_at", sa.Double(), nullable=True))
    op.add_column("dags", sa.Column("missed_reason", _NAME, nullable=True))
    op.add_column("dags", sa.Column("stalled_uid", _NAME, nullable=True))
    op.add_column("dags", sa.Column("is_failing", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("removed_by", sa.String(32), nullable=True))
    op.add_column("asset_events", sa.Column("origin", sa.Text(), nullable=True))
    op.add_column("asset_events", sa.Column("subject", sa.Text(), nullable=True))
    op.add_column("attempts", sa.Column("executor", _NAME, nullable=False, server_default="pod"))
    op.add_column("attempts", sa.Column("host", _NAME, nullable=False, server_default=""))
    op.add_column("attempts", sa.Column("pool", _NAME, nullable=True))
    op.add_column("attempts", sa.Column("target", sa.Text(), nullable=True))
    op.add_column("attempts", sa.Column("retry_seconds", sa.Double(), nullable=True))
    op.add_column("instances", sa.Column("revision", sa.BigInteger(), nullable=False, server_default="0"))
    for table in ("runs", "instances", "attempts", "asset_events", "logs"):
        op.add_column(table, sa.Column("key_id", sa.LargeBinary(), nullable=True))
    op.add_column("leadership", sa.Column("has_clear_rows", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("namespace", _NAME, nullable=False),
        sa.Column("kind", _NAME, nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("key_id", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "variables",
        *(sa.Column(name, _NAME, nullable=False) for name in ("namespace", "key")),
        sa.Column("cost", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("key_id", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("namespace", "key"),
    )
    op.create_table(
        "value_usage",
        sa.Column("namespace", _NAME, nullable=False),
        sa.Column("shard", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("namespace", "shard"),
    )
    op.create_table(
        "removed_spans",
        *(sa.Column(name, _NAME, nullable=False) for name in ("namespace", "dag", "backfill")),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("namespace", "dag", "backfill"),
    )
    count_existing_values(op.get_bind())
    create_triggers(op.get_bind())
