"""The control database's tables. A change here needs a migration and a higher `database.FORMAT_VERSION`.

Times are naive UTC. No row holds an absolute path, so the state folder can move.
"""

from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Integer, MetaData, Table, Text, exists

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
    Column("name", Text, nullable=False),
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
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("entity", Text, nullable=False),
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
    Column("source", Text, nullable=False),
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
    Column("entity", Text, nullable=False),
    Column("record_count", Integer, nullable=False),
    Column("who", Text, nullable=False),
    Column("erased_at", DateTime, nullable=False),
    # What is left to remove. It is personal data, kept only until the erasure has finished.
    Column("work", JSON(none_as_null=True)),
)

erasure_marks = Table(
    "erasure_marks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", Text, nullable=False),
    Column("fields", JSON, nullable=False),
    Column("digest", Text, nullable=False),
)
