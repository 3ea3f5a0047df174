"""Adds lasting keys, checksums, the history of runs, and what a team of stewards shares."""

from alembic import op
from sqlalchemy import JSON, Column, DateTime, Float, Integer, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _add_catalogue()
    _add_runs()
    _add_stewarding()
    op.add_column("erasures", Column("entity_id", Text))
    op.add_column("erasures", Column("feeds", JSON))
    op.add_column("erasure_marks", Column("erasure_id", Integer))
    op.add_column("erasure_marks", Column("kind", Text))


def _add_catalogue() -> None:
    op.create_table(
        "names",
        Column("id", Integer, primary_key=True),
        Column("scope", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("renamed_from", Text),
    )
    op.create_table(
        "layouts",
        Column("id", Integer, primary_key=True),
        Column("feed", Text, nullable=False),
        Column("layout", JSON, nullable=False),
    )


def _add_runs() -> None:
    op.create_table(
        "runs",
        Column("id", Integer, primary_key=True),
        Column("key", Text, nullable=False, unique=True),
        Column("started_by", Text, nullable=False),
        Column("started_at", DateTime, nullable=False),
        Column("seen_at", DateTime, nullable=False),
        Column("open_steps", Integer, nullable=False),
        Column("outcome", Text),
        Column("snapshot", Integer),
        Column("problems", JSON, nullable=False),
        sqlite_autoincrement=True,
    )


def _add_stewarding() -> None:
    op.create_table(
        "sessions",
        Column("digest", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("role", Text, nullable=False),
        Column("proof", Text, nullable=False),
        Column("expires_at", DateTime, nullable=False),
    )
    op.create_table(
        "review_claims",
        Column("pair", Text, primary_key=True),
        Column("seat", Text, nullable=False),
        Column("expires_at", DateTime, nullable=False),
    )
    op.create_table(
        "review_skips",
        Column("pair", Text, primary_key=True),
        Column("seat", Text, primary_key=True),
        Column("skipped_at", DateTime, nullable=False),
    )
    op.create_table(
        "audits",
        Column("id", Integer, primary_key=True),
        Column("entity", Text, nullable=False),
        Column("snapshot", Integer, nullable=False),
        Column("drawn_at", DateTime, nullable=False),
        Column("design", JSON, nullable=False),
    )
    op.create_table(
        "audit_pairs",
        Column("audit_id", Integer, primary_key=True, autoincrement=False),
        Column("place", Integer, primary_key=True, autoincrement=False),
        Column("stratum", Integer, nullable=False),
        Column("left_source", Text, nullable=False),
        Column("left_id", Text, nullable=False),
        Column("right_source", Text, nullable=False),
        Column("right_id", Text, nullable=False),
        Column("probability", Float),
    )
