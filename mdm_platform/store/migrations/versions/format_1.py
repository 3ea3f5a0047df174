"""The first format."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("state", Column("id", Text, primary_key=True), Column("erasure_key", Text, nullable=False))
    op.create_table(
        "loads",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("as_of", DateTime, nullable=False),
        Column("content_hash", Text, nullable=False),
        Column("complete", Boolean, nullable=False),
        Column("details", JSON, nullable=False),
        Column("row_count", BigInteger, nullable=False),
        Column("reject_count", BigInteger, nullable=False),
        Column("loaded_at", DateTime, nullable=False),
        Column("withdrawn", Boolean, nullable=False),
    )
    op.create_table(
        "snapshots",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("created_at", DateTime, nullable=False),
        Column("data_as_of", DateTime),
        Column("pruned", Boolean, nullable=False),
    )
    op.create_table(
        "decisions",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("entity", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("payload", JSON, nullable=False),
        Column("who", Text, nullable=False),
        Column("why", Text, nullable=False),
        Column("decided_at", DateTime, nullable=False),
        Column("undoes", Integer),
    )
    op.create_table(
        "submissions",
        Column("id", Integer, primary_key=True),
        Column("source", Text, nullable=False),
        Column("source_id", Text, nullable=False),
        Column("record", JSON, nullable=False),
        Column("who", Text, nullable=False),
        Column("submitted_at", DateTime, nullable=False),
        Column("load_id", Integer),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "held_run",
        Column("held_at", DateTime, primary_key=True),
        Column("loads", JSON, nullable=False),
        Column("report", JSON, nullable=False),
    )
    op.create_table(
        "erasures",
        Column("id", Integer, primary_key=True),
        Column("entity", Text, nullable=False),
        Column("record_count", Integer, nullable=False),
        Column("who", Text, nullable=False),
        Column("erased_at", DateTime, nullable=False),
        Column("work", JSON),
    )
    op.create_table(
        "erasure_marks",
        Column("id", Integer, primary_key=True),
        Column("source", Text, nullable=False),
        Column("fields", JSON, nullable=False),
        Column("digest", Text, nullable=False),
    )
