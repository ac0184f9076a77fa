"""Adds artifacts, cached results, and what a rerun is based on. It changes no row."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("runs", sa.Column("based_on", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("values_pruned", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("attempts", sa.Column("cache_key", _NAME, nullable=True))
    op.create_table(
        "artifacts",
        sa.Column("id", _NAME, primary_key=True),
        *(sa.Column(name, _NAME, nullable=False) for name in ("namespace", "dag", "attempt")),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("is_folder", "in_bucket", "removed")),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("writable_until", sa.Double(), nullable=False),
        sa.Column("digest", _NAME, nullable=True),
        sa.Column("unused_since", sa.Double(), nullable=True),
        sa.Column("key_id", sa.LargeBinary(), nullable=True),
    )
    op.create_index("artifacts_of_dag", "artifacts", ["namespace", "dag", "id"])
    op.create_table(
        "artifact_holds",
        sa.Column("run_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String(32), primary_key=True),
        sa.Column("task", _NAME, primary_key=True),
        sa.Column("map_index", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("key", _NAME, primary_key=True),
        sa.Column("artifact", _NAME, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_index("holds_by_artifact", "artifact_holds", ["artifact"])
    op.create_table(
        "cache_entries",
        sa.Column("key", _NAME, primary_key=True),
        *(sa.Column(name, _NAME, nullable=False) for name in ("namespace", "dag", "task", "run")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("map_index", "cost")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("at", "expires_at")),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("key_id", sa.LargeBinary(), nullable=True),
    )
    op.create_index("cache_entries_of_dag", "cache_entries", ["namespace", "dag", "task", "cost"])
    op.create_index("cache_entries_by_expiry", "cache_entries", ["expires_at"])
