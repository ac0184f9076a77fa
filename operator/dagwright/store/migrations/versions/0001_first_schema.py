"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "asset_events",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("namespace", _NAME, nullable=False),
        sa.Column("dag_id", _NAME, nullable=False),
        sa.Column("run", _NAME, nullable=False),
        sa.Column("task", _NAME, nullable=False),
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("asset_events_by_asset", "asset_events", ["namespace", sa.text("substr(asset, 1, 400)"), "id"])
    op.create_table(
        "attempts",
        sa.Column("run_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("task", _NAME, autoincrement=False, nullable=False),
        sa.Column("map_index", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", _NAME, nullable=False),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=True),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("placed_at", sa.Double(), nullable=True),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("exited_at", sa.Double(), nullable=True),
        sa.Column("stop", sa.String(32), nullable=True),
        sa.Column("outcome", sa.String(32), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("exit_code", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("run_id", "task", "map_index", "number"),
    )
    op.create_index("attempts_by_name", "attempts", ["name"], unique=False)
    op.create_index(
        "attempts_live",
        "attempts",
        ["run_id"],
        unique=False,
        sqlite_where=sa.text("exited_at IS NULL"),
        postgresql_where=sa.text("exited_at IS NULL"),
    )
    op.create_table(
        "backfills",
        sa.Column("uid", _NAME, autoincrement=False, nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("watermark", sa.BigInteger(), nullable=True),
        sa.Column("exhausted", sa.Boolean(), nullable=False),
        sa.Column("succeeded", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sa.Column("skipped", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("uid"),
    )
    op.create_table(
        "dags",
        sa.Column("namespace", _NAME, autoincrement=False, nullable=False),
        sa.Column("name", _NAME, autoincrement=False, nullable=False),
        sa.Column("scheduled_since", sa.Double(), nullable=True),
        sa.Column("version", _NAME, nullable=True),
        sa.Column("last_run", _NAME, nullable=True),
        sa.Column("watermark", sa.BigInteger(), nullable=True),
        sa.Column("asset_cursor", sa.BigInteger(), nullable=True),
        sa.Column("last_result", sa.String(32), nullable=True),
        sa.PrimaryKeyConstraint("namespace", "name"),
    )
    op.create_table(
        "instances",
        sa.Column("run_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("task", _NAME, autoincrement=False, nullable=False),
        sa.Column("map_index", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("disruptions", sa.Integer(), nullable=False),
        sa.Column("clears", sa.Integer(), nullable=False),
        sa.Column("in_try", sa.Boolean(), nullable=False),
        sa.Column("torn_down", sa.Boolean(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=True),
        sa.Column("tried_at", sa.Double(), nullable=True),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("skips", sa.Text(), nullable=True),
        sa.Column("child", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("run_id", "task", "map_index"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "leadership",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("key_check", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "logs",
        sa.Column("run_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("attempt", _NAME, autoincrement=False, nullable=False),
        sa.Column("start", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("stored", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("last", sa.Boolean(), nullable=False),
        sa.Column("bookmark", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "attempt", "start"),
    )
    op.create_index("logs_by_age", "logs", ["at", "stored"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("namespace", _NAME, nullable=False),
        sa.Column("name", _NAME, nullable=False),
        sa.Column("dag", _NAME, nullable=False),
        sa.Column("uid", _NAME, nullable=True),
        sa.Column("version", _NAME, nullable=True),
        sa.Column("backfill", _NAME, nullable=True),
        sa.Column("run_type", sa.String(32), nullable=False),
        sa.Column("phase", sa.String(32), nullable=False),
        sa.Column("stop", sa.String(32), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("disposable", sa.Boolean(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("cancel_seen", sa.Boolean(), nullable=False),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("logical_date", sa.BigInteger(), nullable=True),
        sa.Column("interval_start", sa.BigInteger(), nullable=True),
        sa.Column("interval_end", sa.BigInteger(), nullable=True),
        sa.Column("run_after", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("resumed_at", sa.Double(), nullable=True),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.Column("conf", sa.Text(), nullable=False),
        sa.Column("asset_events", sa.Text(), nullable=False),
        sa.Column("actions", sa.Text(), nullable=False),
        sa.Column("counts", sa.Text(), nullable=False),
        sa.Column("depth", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "one_scheduled_run",
        "runs",
        ["namespace", "dag", "logical_date"],
        unique=True,
        sqlite_where=sa.text("run_type = 'scheduled'"),
        postgresql_where=sa.text("run_type = 'scheduled'"),
    )
    op.create_index("runs_by_date", "runs", ["namespace", "dag", "logical_date", "id"], unique=False)
    op.create_index("runs_by_finish", "runs", ["namespace", "dag", "finished_at"], unique=False)
    op.create_index("runs_by_name", "runs", ["namespace", "name", "id"], unique=False)
    op.create_index("runs_by_phase", "runs", ["namespace", "dag", "phase", "logical_date"], unique=False)
    op.create_index("runs_by_uid", "runs", ["uid"], unique=False)
    op.create_index("runs_by_version", "runs", ["version"], unique=False)
    op.create_index("runs_of_dag", "runs", ["namespace", "dag", "id"], unique=False)
    op.create_index("runs_of_namespace", "runs", ["namespace", "id"], unique=False)
    op.create_index(
        "runs_to_remove", "runs", ["namespace", "dag", "disposable", "removed", "finished_at"], unique=False
    )
    op.create_index(
        "runs_unfinished",
        "runs",
        ["id"],
        unique=False,
        sqlite_where=sa.text("finished_at IS NULL"),
        postgresql_where=sa.text("finished_at IS NULL"),
    )
    op.create_table(
        "task_values",
        sa.Column("run_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("scope", sa.String(32), autoincrement=False, nullable=False),
        sa.Column("task", _NAME, autoincrement=False, nullable=False),
        sa.Column("map_index", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", _NAME, autoincrement=False, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sensitive", sa.Boolean(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "scope", "task", "map_index", "key"),
    )
    op.create_table(
        "versions",
        sa.Column("digest", _NAME, autoincrement=False, nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
