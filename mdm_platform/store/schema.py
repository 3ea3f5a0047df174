"""The control database's tables. A change here needs a migration and a higher `database.FORMAT_VERSION`.

Times are naive UTC. No row holds an absolute path, so the state folder can move.
A column that names an entity type or a feed is `Named`, so that it follows renames.
"""

from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Integer, MetaData, Table, Text, exists

from mdm_platform.store.labels import ENTITIES, FEEDS, Named

metadata = MetaData()

#: One row, which ties this database to its state folder.
state = Table(
    "state",
    metadata,
    Column("id", Text, primary_key=True),
    Column("erasure_key", Text, nullable=False),
)

loads = Table(
    "loads",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Named(FEEDS), nullable=False),
    Column("as_of", DateTime, nullable=False),
    Column("content_hash", Text, nullable=False),
    Column("complete", Boolean, nullable=False),
    Column("details", JSON, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("reject_count", BigInteger, nullable=False),
    Column("loaded_at", DateTime, nullable=False),
    # Runs leave a withdrawn load out. It stays known, so that its file is not loaded again.
    Column("withdrawn", Boolean, nullable=False, default=False),
)

#: The highest number is the current snapshot, so inserting the next one is the compare-and-swap.
snapshots = Table(
    "snapshots",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("created_at", DateTime, nullable=False),
    Column("data_as_of", DateTime),
    Column("pruned", Boolean, nullable=False, default=False),
    # The names that it was published under, where they differ from the keys.
    Column("labels", JSON(none_as_null=True)),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("entity", Named(ENTITIES), nullable=False),
    Column("kind", Text, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("who", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("decided_at", DateTime, nullable=False),
    Column("undoes", Integer),
)

submissions = Table(
    "submissions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", Named(FEEDS), nullable=False),
    Column("source_id", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Column("who", Text, nullable=False),
    Column("submitted_at", DateTime, nullable=False),
    Column("load_id", Integer),
    sqlite_autoincrement=True,
)

#: Whether a load holds submitted records. Nobody can send those again, so they are withdrawn only by name.
IS_SUBMITTED = exists().where(submissions.c.load_id == loads.c.id)

#: At most one row: the last run, if the gate held it.
held_run = Table(
    "held_run",
    metadata,
    Column("held_at", DateTime, primary_key=True),
    Column("loads", JSON, nullable=False),
    Column("report", JSON, nullable=False),
)

erasures = Table(
    "erasures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("entity", Named(ENTITIES), nullable=False),
    Column("record_count", Integer, nullable=False),
    Column("who", Text, nullable=False),
    Column("erased_at", DateTime, nullable=False),
    # What is left to remove. It is personal data, kept only until the erasure has finished.
    Column("work", JSON(none_as_null=True)),
    Column("entity_id", Text),
    # The keys of the feeds that had loads then. Any other may be one of them under a new name.
    Column("feeds", JSON(none_as_null=True)),
)

erasure_marks = Table(
    "erasure_marks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", Named(FEEDS), nullable=False),
    Column("fields", JSON, nullable=False),
    Column("digest", Text, nullable=False),
    Column("erasure_id", Integer),
    Column("kind", Text),
)

#: Every name under which something was published. The latest row for a name says what it stands for.
names = Table(
    "names",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("renamed_from", Text),
)

#: Every layout that a source or fact table has had, so that its loads can be read when mdm.yaml no longer tells how.
layouts = Table(
    "layouts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("feed", Text, nullable=False),
    Column("layout", JSON, nullable=False),
)

#: With state in a bucket: each load, snapshot and model, with its files' sizes and checksums.
bucket_folders = Table(
    "bucket_folders",
    metadata,
    Column("folder", Text, primary_key=True),
    Column("files", JSON, nullable=False),
)

#: Holds no personal values: its messages have their keys hidden.
runs = Table(
    "runs",
    metadata,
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

#: Signed-in browsers, each known by a digest of its cookie.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("proof", Text, nullable=False),
    Column("expires_at", DateTime, nullable=False),
)

#: Which steward is looking at which pair. Here and in `review_skips`, a pair is a digest of its two records.
review_claims = Table(
    "review_claims",
    metadata,
    Column("pair", Text, primary_key=True),
    Column("seat", Text, nullable=False),
    Column("expires_at", DateTime, nullable=False),
)

review_skips = Table(
    "review_skips",
    metadata,
    Column("pair", Text, primary_key=True),
    Column("seat", Text, primary_key=True),
    Column("skipped_at", DateTime, nullable=False),
)

audits = Table(
    "audits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("entity", Named(ENTITIES), nullable=False),
    Column("snapshot", Integer, nullable=False),
    Column("drawn_at", DateTime, nullable=False),
    Column("design", JSON, nullable=False),
)

audit_pairs = Table(
    "audit_pairs",
    metadata,
    Column("audit_id", Integer, primary_key=True, autoincrement=False),
    Column("place", Integer, primary_key=True, autoincrement=False),
    Column("stratum", Integer, nullable=False),
    Column("left_source", Named(FEEDS), nullable=False),
    Column("left_id", Text, nullable=False),
    Column("right_source", Named(FEEDS), nullable=False),
    Column("right_id", Text, nullable=False),
)
