"""Turns sources' keys into entity IDs: in references between entity types, and in fact tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mdm_platform.config.project import Settings, reference_column
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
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
    engine: Engine, settings: Settings, entity_name: str, crosswalks: Mapping[str, Path]
) -> References:
    """Creates `related`: for each row of `standardized`, the ID of each other type's entity that it refers to.

    An orphan is a record that names a key which the other type does not hold.
    """
    referenced = _referenced_sources(settings, entity_name)
    if not referenced:
        return References([], {})
    columns, orphaned = {}, []
    joins: list[str] = []
    for other, sources in referenced.items():
        found = []
        for source in sources:
            key, alias = f"standardized.{name(referring_column(source))}", f"target_{len(joins)}"
            joins.append(_join_crosswalk(engine, crosswalks[other], source, key, alias))
            found.append(f"{alias}.entity_id")
            orphaned.append(_is_orphan(key, alias))
        columns[reference_column(other)] = f"coalesce({', '.join(found)})"
    engine.create(
        "related",
        f"""
        select standardized._rid, {" or ".join(orphaned)} as _is_orphan,
            {", ".join(f"{found} as {name(column)}" for column, found in columns.items())}
        from standardized {" ".join(joins)}
        """,
    )
    orphans = engine.scalar("select count(*) from related where _is_orphan")
    return References(list(columns), {"orphaned_references": orphans})


def rekey_facts(engine: Engine, settings: Settings, facts_name: str, crosswalks: Mapping[str, Path]) -> dict[str, int]:
    """Creates `rekeyed`: each row of `facts`, with an entity ID for each reference. An orphan's ID is null."""
    references = settings.facts[facts_name].references
    columns = [column for column in engine.schema("facts").names if not column.startswith("_")]
    ids, orphaned = {}, []
    joins: list[str] = []
    for header, source in references.items():
        column = fact_column(header)
        key, alias = f"facts.{name(column)}", f"target_{len(joins)}"
        joins.append(_join_crosswalk(engine, crosswalks[settings.owners[source]], source, key, alias))
        ids["entity_id" if len(references) == 1 else f"{column}_entity_id"] = f"{alias}.entity_id"
        orphaned.append(_is_orphan(key, alias))
    if taken := {column.lower() for column in columns} & {column.lower() for column in ids}:
        raise InputError(
            f"The fact table '{facts_name}' already has a column '{min(taken)}'. Rename it with `query` in mdm.yaml."
        )
    selected = [f"facts.{name(column)}" for column in columns]
    selected += [f"{found} as {name(column)}" for column, found in ids.items()]
    joined = f"facts {' '.join(joins)}"
    engine.create("rekeyed", f"select {', '.join(selected)} from {joined}")
    orphans = engine.scalar(f"select count(*) from {joined} where {' or '.join(orphaned)}")
    return {"rows": engine.count("rekeyed"), "orphans": orphans}


def _referenced_sources(settings: Settings, entity_name: str) -> dict[str, list[str]]:
    referenced: dict[str, list[str]] = {}
    sources = settings.entities[entity_name].sources.values()
    for target in sorted({target for source in sources for target in source.references.values()}):
        if settings.owners[target] != entity_name:
            referenced.setdefault(settings.owners[target], []).append(target)
    return referenced


def _join_crosswalk(engine: Engine, crosswalk: Path, source: str, key: str, alias: str) -> str:
    engine.read(f"_{alias}", crosswalk)
    return f"left join _{alias} {alias} on {alias}.source = {text(source)} and {alias}.source_id = trim({key})"


def _is_orphan(key: str, alias: str) -> str:
    return f"(coalesce(trim({key}), '') <> '' and {alias}.entity_id is null)"
