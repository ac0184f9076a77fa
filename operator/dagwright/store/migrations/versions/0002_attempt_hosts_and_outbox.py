"""Separates an attempt from its pod, and adds the outbox, the edges of versions and the origins of runs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.alter_column("task_values", "scope", new_column_name="kind")
    op.add_column("versions", sa.Column("edges", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("origin", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("dropped_tasks", sa.Text(), nullable=True))
    op.add_column("asset_events", sa.Column("origin", sa.Text(), nullable=True))
    op.add_column("attempts", sa.Column("executor", _NAME, nullable=False, server_default="pod"))
    op.add_column("attempts", sa.Column("host", _NAME, nullable=False, server_default=""))
    op.execute("UPDATE attempts SET host = name")
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("namespace", _NAME, nullable=False),
        sa.Column("kind", _NAME, nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
