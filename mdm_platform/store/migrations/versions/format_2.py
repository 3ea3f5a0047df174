"""Adds lasting keys, checksums, the history of runs, and what a team of stewards shares."""

import json
from pathlib import Path
from typing import Any

from alembic import context, op
from sqlalchemy import JSON, Column, DateTime, Integer, Text, column, table, text

from mdm_platform.store import checksums
from mdm_platform.store.catalogue import layouts_in
from mdm_platform.store.labels import ENTITIES, FEEDS, fields_of

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _add_catalogue()
    _add_runs()
    op.create_table("bucket_folders", Column("folder", Text, primary_key=True), Column("files", JSON, nullable=False))
    _add_stewarding()
    op.add_column("snapshots", Column("labels", JSON))
    op.add_column("erasures", Column("entity_id", Text))
    op.add_column("erasures", Column("feeds", JSON))
    op.add_column("erasure_marks", Column("erasure_id", Integer))
    op.add_column("erasure_marks", Column("kind", Text))
    state = context.config.attributes["state"]
    # A new database has nothing to bring along.
    if op.get_bind().scalar(text("select id from state")):
        _list_checksums(state)
        _catalogue_snapshots(state)


def _list_checksums(state: Path) -> None:
    """Format 1 does not look at these lists, so after a kill the state is still whole in that format."""
    for folder in (*state.glob("loads/*"), *state.glob("snapshots/*"), *state.glob("models/*/*")):
        if folder.is_dir():
            checksums.write_to_disk(folder, checksums.survey(folder))


def _catalogue_snapshots(state: Path) -> None:
    """Nothing could be renamed in format 1, so each name is its own key."""
    connection = op.get_bind()
    names: dict[tuple[str, str], None] = {}
    layouts: list[dict[str, Any]] = []
    for number in connection.scalars(text("select number from snapshots where not pruned order by number")).all():
        try:
            settings = json.loads((state / f"snapshots/{number}/manifest.json").read_bytes())["pins"]["settings"]
        except (OSError, ValueError):
            continue  # `mdm verify` reports it.
        for feed, layout in layouts_in(settings).items():
            names[FEEDS, feed] = None
            row = {"feed": feed, "layout": layout.model_dump()}
            layouts = [*(other for other in layouts if other != row), row]
        for name, entity in settings.get("entities", {}).items():
            names |= dict.fromkeys([(ENTITIES, name), *((fields_of(name), field) for field in entity["fields"])])
    if names:
        rows = [{"scope": scope, "key": name, "name": name} for scope, name in names]
        connection.execute(table("names", column("scope"), column("key"), column("name")).insert(), rows)
        connection.execute(table("layouts", column("feed"), column("layout", JSON)).insert(), layouts)
    # A mark on a key now says which columns the key was made of, in case that changes.
    marks = table("erasure_marks", column("id"), column("source"), column("kind"), column("fields", JSON))
    keys = {row["feed"]: row["layout"]["key"] for row in layouts}
    for mark in connection.execute(marks.select()).all():
        if not mark.fields and mark.source in keys:
            connection.execute(marks.update().where(marks.c.id == mark.id).values(kind="key", fields=keys[mark.source]))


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
    )
