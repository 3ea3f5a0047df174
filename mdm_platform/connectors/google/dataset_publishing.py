"""Publishes a snapshot to a BigQuery dataset: uploads what has changed, and then applies it all at once."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from mdm_platform.config.engine import Limits
from mdm_platform.connectors.editions import Edition, PublishedTable
from mdm_platform.connectors.google.publication import OUTDATED, Publication
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.schemas import schema_of
from mdm_platform.engines.sql import name, names
from mdm_platform.store import Store

_SCOPE = "snapshot"
_WORK = "publishing"

#: Changes to more than this share of a table's rows are sent as a whole new table.
_MERGE_SHARE = 0.3


def publish_dataset(dataset: Dataset, store: Store, edition: Edition, limits: Limits) -> dict[str, str]:
    """Returns what was done to each table that needed it. The caller holds the writer lock."""
    tables = edition.tables()
    publication = Publication(dataset, _SCOPE, list(tables))
    publication.refuse_other_scopes()
    # A killed run's uploads hold personal values, which an erasure must reach too.
    dataset.drop(dataset.work_tables(_WORK))
    stale = [table for table in tables if publication.edition_of(table) != edition.id]
    if not stale and not publication.abandoned:
        return {}
    earlier = {known.id: known for known in (replace(edition, snapshot=s) for s in store.snapshots.all())}
    done = {}
    try:
        with store.scratch() as scratch, DuckDBEngine(scratch, limits) as engine:
            upload = _Upload(dataset, publication, engine, scratch, edition.snapshot.number)
            for table in stale:
                base = earlier.get(publication.edition_of(table) or "")
                done[table] = upload.send(table, tables[table], base.tables().get(table) if base else None)
        publication.commit(edition.snapshot.number, edition.id)
    finally:
        dataset.drop(dataset.work_tables(_WORK))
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
        if base and self.publication.fits(table_name, schema) and self._find_changes(table, base):
            if not engine.count("changed_keys"):
                return "unchanged"
            if engine.count("changes") <= _MERGE_SHARE * table.rows:
                self.publication.merge(table_name, schema, self._stage("changes"), table.key)
                return "merged"
        self.publication.replace(table_name, schema, self._stage("new_rows"), self.snapshot)
        return "replaced"

    def _find_changes(self, table: PublishedTable, base: PublishedTable) -> bool:
        """Make `changed_keys` and `changes`, unless the two have different columns."""
        engine, key = self.engine, name(table.key)
        engine.view("old_rows", base.query)
        schema = engine.schema("new_rows")
        if engine.schema("old_rows") != schema:
            return False
        digest = f"md5_number_lower(to_json(row({names(schema.names)})))::hugeint"
        engine.create(
            "changed_keys",
            f"""
            with signed as (
                select coalesce({key}, '') as _key, {digest} as _digest from new_rows
                union all select coalesce({key}, ''), -{digest} from old_rows
            )
            select _key from signed group by _key having sum(_digest) <> 0
            """,
        )
        engine.view(
            "changes",
            f"""
            select new_rows.*, false as {OUTDATED} from new_rows semi join changed_keys on _key = coalesce({key}, '')
            union all by name select _key as {key}, true as {OUTDATED} from changed_keys
            """,
        )
        return True

    def _stage(self, view: str) -> str:
        staged = f"_mdm_upload_{secrets.token_hex(8)}"
        self.engine.write_for_others(f"select * from {view}", self.scratch / staged)
        schema = schema_of(self.engine.schema(view))
        (file,) = (self.scratch / staged).iterdir()
        self.dataset.jobs.load(file, self.dataset.create(staged, schema, work=_WORK))
        file.unlink()
        return self.dataset.path(staged)
