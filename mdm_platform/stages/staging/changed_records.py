"""Finds the records that differ from the parent snapshot's, by reading only the keys that new loads name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.digests import digest_of
from mdm_platform.engines.sql import name, names, text
from mdm_platform.stages.increments import Increment
from mdm_platform.stages.staging.live_records import SourceRows, by_age, gather_live, has_pointers, name_live
from mdm_platform.stages.staging.numbering import number_changes
from mdm_platform.stages.staging.timeline import Timeline
from mdm_platform.standardizers.expressions import among
from mdm_platform.store.loads import Load


def reading_of_sources(sources: Mapping[str, SourceRows], separable: Collection[str]) -> dict[str, dict[str, Any]]:
    """What a snapshot remembers of each source, so that the next run can tell what is new."""
    return {
        label: {"loads": len(loads := rows.timeline.loads), "digest": _digest(loads), "separable": label in separable}
        for label, rows in sources.items()
    }


def _digest(loads: Sequence[Load]) -> str:
    return digest_of([(load.id, load.content_hash, load.as_of, load.complete) for load in loads], 16)


class ChangedRecords:
    """Makes `records` from the parent's.

    It leaves the new and edited ones in `changed_records`. Their `_rid`s, and those of the deleted, are `changed_rids`.
    """

    were_live = "_known"

    def __init__(self, increment: Increment, entity: EntityType, region: str | None) -> None:
        self._increment, self._engine, self._entity, self._region = increment, increment.engine, entity, region
        self._before: Mapping[str, Mapping[str, Any]] = increment.summary["_read"]
        self._guarded = [label for label, source in entity.sources.items() if source.admission == "steward"]
        #: The rows that are read again.
        self.wanted: dict[str, SourceRows] = {}
        self.separable: set[str] = set()

    def gather(self, sources: Mapping[str, SourceRows]) -> None:
        engine, entity = self._engine, self._entity
        self.wanted = self._to_read(sources)
        separable = gather_live(engine, entity, list(self.wanted.values()), sources, self._region)
        if again := {label for label, rows in self.wanted.items() if rows.timeline.only and label not in separable}:
            self.wanted |= {label: sources[label] for label in again}
            separable = gather_live(engine, entity, list(self.wanted.values()), sources, self._region)
        self.separable = separable | {
            label for label in sources.keys() - self.wanted if self._before[label]["separable"]
        }
        self._read_known([label for label in self._before if label not in sources])

    def make_records(self) -> None:
        """Until `finish`, `records` has only the rows that differ from the parent's, or that may have to wait."""
        name_live(self._engine, self._entity)
        self._engine.create("records", f"""
            select case when k._created_at = l._created_at then k._rid end as _rid, l.*
            from _live as l left join _known as k on k.source = l.source and k.source_id = l.source_id
            where not ({self._is_same}) or {_is_of(self._guarded, "l.source")}""")  # fmt: skip

    def finish(self, sources: Mapping[str, SourceRows]) -> dict[str, int]:
        """Take the `pending` ones out. Returns each source's number of live keys."""
        engine, increment = self._engine, self._increment
        engine.create("changed_records", f"""
            select {names(engine.schema("records").names, "l")}
            from (select * from records anti join pending using (source, source_id)) as l
            left join _known as k on k.source = l.source and k.source_id = l.source_id
            where not ({self._is_same})""")  # fmt: skip
        engine.create("changed_rids", """
            select _rid from _known anti join _live using (source, source_id)
            union select _rid from _known semi join pending using (source, source_id)
            union select _rid from _known semi join changed_records using (source, source_id)""")  # fmt: skip
        number_changes(increment, by_age(self._entity))
        increment.amend("records", "select * from changed_records", "changed_rids", over="standardized")
        engine.read("records", increment.folder("records"))
        live_keys = {label: increment.summary["sources"][label] for label in sources}
        for label, rows in self.wanted.items():
            known = engine.scalar(f"select count(*) from _known where source = {text(label)}")
            live_keys[label] = engine.count(rows.live) + (live_keys[label] - known if rows.timeline.only else 0)
        engine.drop("_known")
        return live_keys

    @property
    def _compared(self) -> list[str]:
        """`_hash` stands for all the values."""
        return [column for column in self._engine.schema("_gathered").names if column.startswith("_")]

    @property
    def _is_same(self) -> str:
        return " and ".join(f"l.{name(column)} is not distinct from k.{name(column)}" for column in self._compared)

    def _to_read(self, sources: Mapping[str, SourceRows]) -> dict[str, SourceRows]:
        """The sources that can have changed, each cut down to the keys that can, where that is known."""
        news = {label: self._new_steps(rows) for label, rows in sources.items()}
        is_quiet = sources.keys() == self._before.keys() and all(steps == range(0) for steps in news.values())
        wanted = {}
        for label, rows in sources.items():
            steps = news[label]
            if label in self._guarded or steps is None or (has_pointers(self._entity, rows.source) and not is_quiet):
                wanted[label] = rows
            elif steps:
                wanted[label] = self._narrowed(rows, steps) if self._is_feed_of_changes(rows, steps) else rows
        return wanted

    def _new_steps(self, rows: SourceRows) -> range | None:
        """The loads that have come since the parent. None unless they all follow those that it had."""
        loads, before = rows.timeline.loads, self._before.get(rows.name)
        if before is None or _digest(loads[: before["loads"]]) != before["digest"]:
            return None
        return range(before["loads"], len(loads))

    def _is_feed_of_changes(self, rows: SourceRows, steps: range) -> bool:
        """Whether these loads leave every key that they do not name as it was."""
        loads = rows.timeline.loads
        if rows.source.mode == "replica" and loads[rows.timeline.start].details.has_clues:
            return False  # Which record a malformed row stands for depends on all that are absent.
        had_delivery = not all(load.is_submitted for load in loads[: steps.start])
        return had_delivery and self._before[rows.name]["separable"] and not any(loads[n].complete for n in steps)

    def _narrowed(self, rows: SourceRows, steps: range) -> SourceRows:
        whole, keys = rows.timeline, rows.timeline.table("named")
        self._engine.create(keys, f"select distinct _key from {whole.rows(steps)}")
        return replace(rows, timeline=Timeline(self._engine, keys, whole.feed, whole.loads, whole.cells, only=keys))

    def _read_known(self, emptied: list[str]) -> None:
        """Create `_known`: the parent's records among those that are read again."""
        earlier = self._increment.earlier("standardized")
        select = f"select {names(['_rid', 'source', 'source_id', *self._compared])} from {earlier}"
        whole = [*emptied, *(label for label, rows in self.wanted.items() if not rows.timeline.only)]
        parts = [f"{select} where {_is_of(whole, 'source')}"] + [
            f"{select} where source = {text(label)} and source_id in (select _key from {rows.timeline.only})"
            for label, rows in self.wanted.items()
            if rows.timeline.only
        ]
        self._engine.create("_known", " union all ".join(parts))


def _is_of(sources: Collection[str], column: str) -> str:
    return among(column, sources) if sources else "false"
