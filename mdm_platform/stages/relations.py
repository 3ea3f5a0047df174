"""Turns sources' keys into entity IDs: in references between entity types, and in fact tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mdm_platform.config.project import Settings, reference_column
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.spellings import find_detours
from mdm_platform.tables import fact_column, referring_column


@dataclass(frozen=True)
class References:
    columns: list[str]
    """The columns of the table `related`, one for each entity type referred to."""
    summary: dict[str, int]


def referenced_types(settings: Settings, entity_name: str) -> list[str]:
    """The other entity types that this one refers to."""
    return list(_referenced_sources(settings, entity_name))


def with_dependents(settings: Settings, entity_names: Iterable[str]) -> list[str]:
    """These entity types, and those whose golden records would hold stale IDs if they were not rerun too."""
    chosen = set(entity_names)
    while more := {other for other in settings.entities if chosen & {*referenced_types(settings, other)}} - chosen:
        chosen |= more
    return [other for other in settings.entities if other in chosen]


def fact_types(settings: Settings, facts_name: str) -> list[str]:
    """The entity types that a fact table refers to."""
    return sorted({settings.owners[source] for source in settings.facts[facts_name].references.values()})


def resolve_references(
    engine: Engine,
    settings: Settings,
    entity_name: str,
    crosswalks: Mapping[str, Path],
    merged_keys: Mapping[str, Path] | None = None,
    outdated: Mapping[str, str] | None = None,
) -> References:
    """Creates `related`: for each row of `standardized`, the ID of each other type's entity that it refers to.

    An orphan is a record that names a key which leads to no record, of another type or of its own. So is one whose
    key has since gone to someone else: `outdated` is from `list_outdated_references`.
    """
    entity = settings.entities[entity_name]
    lookup, columns = _Lookup(engine, settings, crosswalks, merged_keys or {}, "standardized"), {}
    for other, sources in _referenced_sources(settings, entity_name).items():
        found = [lookup.entity_id(source, referring_column(source), (outdated or {}).get(source)) for source in sources]
        columns[reference_column(other)] = f"coalesce({', '.join(found)})"
    for target in entity.own_targets:
        lookup.expect_own_key(target, referring_column(target))
    if not lookup.orphaned:
        engine.create("related", "select _rid, false as _is_orphan from standardized limit 0")
        return References([], {})
    selected = "".join(f", {found} as {name(column)}" for column, found in columns.items())
    engine.create(
        "related", f"select standardized._rid, {lookup.is_orphan} as _is_orphan{selected} from {lookup.joined}"
    )
    orphans = engine.scalar("select count(*) from related where _is_orphan")
    return References(list(columns), {"orphaned_references": orphans})


def rekey_facts(
    engine: Engine,
    settings: Settings,
    facts_name: str,
    crosswalks: Mapping[str, Path],
    merged_keys: Mapping[str, Path] | None = None,
) -> dict[str, int]:
    """Creates `rekeyed`: each row of `facts`, with an entity ID for each reference. An orphan's ID is null."""
    references = settings.facts[facts_name].references
    staged = engine.schema("facts").names
    columns = [column for column in staged if not column.startswith("_")]
    lookup, ids = _Lookup(engine, settings, crosswalks, merged_keys or {}, "facts"), {}
    for header, source in references.items():
        column = fact_column(header)
        key = referring_column(column) if referring_column(column) in staged else column
        ids["entity_id" if len(references) == 1 else f"{column}_entity_id"] = lookup.entity_id(source, key)
    if taken := {column.lower() for column in columns} & {column.lower() for column in ids}:
        raise InputError(
            f"The fact table '{facts_name}' already has a column '{min(taken)}'. Rename it with `query` in mdm.yaml."
        )
    selected = [f"facts.{name(column)}" for column in columns]
    selected += [f"{found} as {name(column)}" for column, found in ids.items()]
    engine.create("rekeyed", f"select {', '.join(selected)} from {lookup.joined}")
    orphans = engine.scalar(f"select count(*) from {lookup.joined} where {lookup.is_orphan}")
    return {"rows": engine.count("rekeyed"), "orphans": orphans}


class _Lookup:
    """Gathers the joins that lead from one table's references to entities."""

    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        crosswalks: Mapping[str, Path],
        merged_keys: Mapping[str, Path],
        table: str,
    ) -> None:
        self._engine, self._owners, self._table = engine, settings.owners, table
        self._crosswalks, self._merged_keys = crosswalks, merged_keys
        self.joined = table
        self.orphaned: list[str] = []

    @property
    def is_orphan(self) -> str:
        return " or ".join(self.orphaned)

    def entity_id(self, source: str, column: str, outdated: str | None = None) -> str:
        """SQL for the ID that a column leads to, however its key is spelt, and also if that was merged away."""
        key, alias, owner = self._key(column), f"_target_{len(self.orphaned)}", self._owners[source]
        keys = self._keys_of(source, alias, self._crosswalks[owner])
        merged = (
            self._keys_of(source, f"{alias}_merged", self._merged_keys[owner]) if owner in self._merged_keys else None
        )
        found = f"{alias}.entity_id"
        self.joined += f" left join {alias} on {alias}.source = {text(source)} and {alias}.source_id = {key}"
        if find_detours(self._engine, f"{alias}_detours", f"select {key} from {self._table}", keys, merged):
            found = f"coalesce({found}, {alias}_detours.leads_to)"
            self.joined += f" left join {alias}_detours on {alias}_detours.written = {key}"
        if outdated:
            former, table = f"{alias}_outdated", self._table
            found = f"case when {former}.written is null then {found} end"
            self.joined += f"""
                left join (select distinct * from ({outdated}) as listed) as {former} on {former}.written = {key}
                    and {former}.source = {table}.source and {former}.source_id = {table}.source_id"""
        self.orphaned.append(f"({key} <> '' and {key} is not null and {found} is null)")
        return found

    def expect_own_key(self, source: str, column: str) -> None:
        """For a reference within the entity type, which staging has followed already."""
        key, alias = self._key(column), f"_target_{len(self.orphaned)}"
        keys = f"select source_id from {self._table} where source = {text(source)}"
        self.joined += f" left join ({keys}) as {alias} on {alias}.source_id = {key}"
        self.orphaned.append(f"({key} is not null and {alias}.source_id is null)")

    def _key(self, column: str) -> str:
        return f"trim({self._table}.{name(column)})"

    def _keys_of(self, source: str, alias: str, folder: Path) -> str:
        self._engine.read(alias, folder)
        return f"select source_id, entity_id from {alias} where source = {text(source)}"


def _referenced_sources(settings: Settings, entity_name: str) -> dict[str, list[str]]:
    referenced: dict[str, list[str]] = {}
    for target in settings.entities[entity_name].reference_targets:
        if settings.owners[target] != entity_name:
            referenced.setdefault(settings.owners[target], []).append(target)
    return referenced
