"""Adds who asked for a run or an asset update, a run's results, and when a Dag's failure began. It changes no row."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("runs", sa.Column("requested_by", sa.Text(), nullable=False, server_default=""))
    op.add_column("runs", sa.Column("results", sa.Text(), nullable=False, server_default="null"))
    op.add_column("asset_events", sa.Column("requested_by", sa.Text(), nullable=False, server_default=""))
    op.add_column("asset_events", sa.Column("request_uid", _NAME, nullable=True))
    op.add_column("dags", sa.Column("failure_began_at", sa.Double(), nullable=True))
    is_set = sa.text("request_uid IS NOT NULL")
    op.create_index(
        "asset_events_by_request", "asset_events", ["request_uid"], sqlite_where=is_set, postgresql_where=is_set
    )
