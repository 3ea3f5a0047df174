"""Publishes a snapshot to a BigQuery dataset: uploads what has changed, and then applies it all at once."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from mdm_platform.config.engine import Limits
from mdm_platform.connectors.differences import find_changes
from mdm_platform.connectors.editions import Edition, PublishedTable
from mdm_platform.connectors.google.publication import OUTDATED, Publication
from mdm_platform.connectors.renames import Renames
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.schemas import schema_of
from mdm_platform.engines.sql import name
from mdm_platform.store import Store

_SCOPE = "snapshot"
_WORK = "publishing"

#: Changes to more than this share of a table's rows are sent as a whole new table.
_MERGE_SHARE = 0.3


def publish_dataset(
    dataset: Dataset, work: Dataset, store: Store, edition: Edition, renames: Renames, limits: Limits
) -> dict[str, str]:
    """Returns what was done to each table that needed it. The caller holds the writer lock.

    Uploads go to the `work` dataset, since those who may read the other would see them without its tables' policies.
    """
    tables = edition.tables()
    publication = Publication(dataset, _SCOPE, list(tables))
    publication.refuse_other_scopes()
    # A killed run's uploads hold personal values, which an erasure must reach too.
    work.drop(work.work_tables(_WORK))
    stale = [table for table in tables if publication.edition_of(table) != edition.id]
    if not stale and not publication.abandoned:
        return {}
    done = {}
    try:
        with store.scratch() as scratch, DuckDBEngine(scratch, limits) as engine:
            upload = _Upload(work, publication, engine, scratch, edition.snapshot.number)
            for table in stale:
                publication.follow_renames(table, tables[table].columns, renames)
                base = edition.find(store, publication.edition_of(table))
                done[table] = upload.send(table, tables[table], base.tables().get(table) if base else None)
        publication.commit(edition.snapshot.number, edition.id)
    finally:
        work.drop(work.work_tables(_WORK))
    return done


@dataclass(frozen=True)
class _Upload:
    dataset: Dataset
    publication: Publication
    engine: DuckDBEngine
    scratch: Path
    snapshot: int

    def send(self, table_name: str, table: PublishedTable, base: PublishedTable | None) -> str:
        engine = self.engine
        engine.view("new_rows", table.query)
        schema = schema_of(engine.schema("new_rows"))
        if base and self.publication.fits(table_name, schema) and (changes := find_changes(engine, table, base)):
            if not changes.keys:
                return "unchanged"
            if changes.keys + changes.new_rows <= _MERGE_SHARE * table.rows:
                engine.view(
                    "changes",
                    f"""
                    select *, false as {OUTDATED} from ({changes.rows_query}) union all by name
                    select coalesce(_key, '') as {name(table.key)}, true as {OUTDATED} from ({changes.keys_query})
                    """,
                )
                self.publication.merge(table_name, schema, self._stage("changes"), table.key)
                return "merged"
        self.publication.replace(table_name, schema, self._stage("new_rows"), self.snapshot)
        return "replaced"

    def _stage(self, view: str) -> str:
        staged = f"_mdm_upload_{secrets.token_hex(8)}"
        self.engine.write_for_others(f"select * from {view}", self.scratch / staged)
        schema = schema_of(self.engine.schema(view))
        (file,) = (self.scratch / staged).iterdir()
        self.dataset.jobs.load(file, self.dataset.create(staged, schema, work=_WORK))
        file.unlink()
        return self.dataset.path(staged)
