"""Turns gathered rows into a stored load."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import column_id, find_column
from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.erased import ErasedRows
from mdm_platform.stages.staging.intake import Intake
from mdm_platform.stages.staging.keys import key_rows, padded_key, refuse_repeated_extract, settle_keys
from mdm_platform.stages.staging.rejects import list_rejects
from mdm_platform.stages.staging.spellings import keep_padded_keys, respell_keys
from mdm_platform.store import Store, checksums, files
from mdm_platform.store.loads import Details, FileVersion, Load, NewLoad, Stamp

_SMALL = 10


def reading_of(feed: Feed) -> dict[str, Any]:
    """The settings that shape a load. After a change in one, the same file is a different load."""
    shaping = {"key", "mode", "version", "deleted", "query", "encoding", "delimiter", "sheet"}
    return feed.model_dump(mode="json", include=shaping, exclude_defaults=True)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a load's rows come from. `Details` describes the rest."""

    label: str
    shown: str
    """How messages name it."""
    stamps: list[Stamp]
    file_hash: str | None = None
    files: Sequence[FileVersion] = ()
    replaces: Sequence[Load] = ()
    current_at: datetime | None = None


@dataclass(frozen=True)
class Building:
    """A load in the making. Its methods need the writer lock."""

    store: Store
    name: str
    feed: Feed
    as_of: datetime
    complete: bool
    origin: Origin
    scratch: Path

    @cached_property
    def known(self) -> list[Load]:
        return self.store.loads.all(self.name)

    @cached_property
    def before(self) -> Load | None:
        """The load that this one follows in time."""
        return next((load for load in reversed(self.known) if not load.withdrawn and load.as_of <= self.as_of), None)

    def is_same_file(self) -> bool:
        if not self.before or not self.origin.file_hash:
            return False
        details = self.before.details
        return details.file_hash == self.origin.file_hash and details.settings == reading_of(self.feed)

    def repeat(self) -> Load:
        """Record that the rows of the load before came again."""
        before = self.before
        assert before
        details = before.details.model_copy(update=self._provenance(before.details.part))
        # Looking at the same file again changes only how its times are noted.
        is_alike = before.details.model_copy(update={"files": details.files}) == details
        if is_alike and (before.as_of, before.complete) == (self.as_of, self.complete):
            return before
        files.share(checksums.intact(before.folder), self.scratch / "repeat")
        changes = {
            "as_of": self.as_of,
            "complete": self.complete,
            "details": details,
            "folder": self.scratch / "repeat",
        }
        return self.store.loads.add(NewLoad.model_validate(dict(before) | changes))

    def store_rows(self, intake: Intake, region: str | None) -> Load:
        engine, folder, part = intake.engine, self.scratch / "load", secrets.randbits(62)
        key_columns = self.feed.key or self._content_columns(intake)
        key_rows(intake, self.feed, key_columns)
        if not self.feed.key:
            keep_padded_keys(engine, self.known, padded_key(intake, key_columns))
        has_varied_keys = bool(self.feed.key) and respell_keys(intake, key_columns, self.known)
        screen = ErasedRows(self.store, self.name, intake.columns)
        list_rejects(intake, intake.malformed, self.feed, screen.clues)
        engine.view("accepted", "select * from keyed where _fault is null")
        accepted = engine.count("accepted")
        if not accepted and engine.count("intake") > 1:
            reason = engine.scalar("select min(_fault) from keyed")
            raise InputError(f"Every row of {self.origin.shown} is unusable: {reason}. Check the file and mdm.yaml.")
        if self.complete:
            refuse_repeated_extract(intake, self.feed)
        settle_keys(intake, self.feed, self.name, region)
        cells = "".join(f", {value} as {cell}" for cell, value in screen.cells.items())
        erased = screen.rows
        engine.write_compactly(
            f"select {part}::bigint as _part, _key, _digest, _version{cells} from settled where not {erased}",
            folder / "rows",
        )
        engine.write("select file, line, reason from rejects order by all", folder / "rejects")
        engine.write(f"select {part}::bigint as _part, reject, is_key, digest from clues", folder / "clues")
        engine.read("stored", folder / "rows")
        content_hash = self._content_hash(intake)
        if self.before and self.before.content_hash == content_hash:
            return self.repeat()
        row_count, erased_rows = engine.count("stored"), engine.scalar(f"select count(*) from settled where {erased}")
        details = Details(
            **self._provenance(part),
            columns=intake.columns,
            key_columns=key_columns,
            has_varied_keys=has_varied_keys,
            part=part,
            news_since=self._write_news(engine, folder, row_count),
            has_clues=engine.count("clues") > 0,
            repeated_rows=accepted - row_count - erased_rows,
            erased_rows=erased_rows,
        )
        return self.store.loads.add(
            NewLoad(
                name=self.name,
                as_of=self.as_of,
                content_hash=content_hash,
                complete=self.complete,
                details=details,
                row_count=row_count,
                reject_count=engine.count("rejects"),
                folder=folder,
            )
        )

    def _provenance(self, part: int) -> dict[str, Any]:
        origin = self.origin
        return {
            "origin": origin.label,
            "stamps": origin.stamps,
            "files": list(origin.files),
            "file_hash": origin.file_hash,
            "replaces": sorted(load.id for load in origin.replaces if load.details.part != part),
            "current_at": origin.current_at,
            "settings": reading_of(self.feed),
        }

    def _content_columns(self, intake: Intake) -> list[str]:
        """The columns that a derived key is made from. They stay those of the first load, so that a column
        added later does not give every record a new key."""
        for load in sorted(self.known, key=lambda load: load.id):
            earlier, columns = load.details.settings, load.details.key_columns
            alike = "key" not in earlier and earlier.get("query") == self.feed.query and not load.withdrawn
            if alike and 2 * sum(bool(find_column(column, intake.columns)) for column in columns) > len(columns):
                return columns
        flag = self.feed.deleted and find_column(self.feed.deleted, intake.columns)
        return [column for column in intake.columns if column != flag]

    def _content_hash(self, intake: Intake) -> str:
        """The same for the same rows, in any order and any format."""
        totals = intake.engine.rows("""
            select (select sum(_digest)::varchar from stored),
                (select sum(md5_number_lower(concat_ws(' ', file, line, reason)))::varchar from rejects),
                (select sum(md5_number_lower(digest))::varchar from clues)
        """)
        described = [reading_of(self.feed), sorted(map(column_id, intake.columns)), list(totals[0].values())]
        return digest_of(described)

    def _write_news(self, engine: Engine, folder: Path, row_count: int) -> int | None:
        # A small feed of changes is all news, and comparing it would cost what the load before did.
        if self.before is None or (not self.complete and row_count * _SMALL < self.before.row_count):
            return None
        engine.read("earlier", self.before.table("rows"))
        engine.create("new_keys", "select _key from stored anti join earlier using (_key, _digest)")
        if 2 * engine.count("new_keys") > row_count:
            return None
        engine.write("select * from stored semi join new_keys using (_key)", folder / "news")
        return self.before.details.part
