"""Puts today's names into what was stored under earlier ones: tables, settings, manifests and models."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from mdm_platform.config.project import reference_column
from mdm_platform.engines.sql import name, text
from mdm_platform.store.labels import ENTITIES, FEEDS, Labels, Renaming, fields_of
from mdm_platform.store.manifest import Manifest
from mdm_platform.tables import FACTS, RECORD_COLUMNS, referring_column

_SOURCE_COLUMNS = tuple(source for source, _ in RECORD_COLUMNS)
#: The settings, at any depth of an entity type, whose values or keys name its fields, and its sources.
_NAMING_FIELDS = ("fields", "columns", "never_differ", "blocking", "field", "column", "column_list")
_NAMING_SOURCES = ("sources", "source_priority", "trust")

Rename = Callable[[str], str]


def translated_rows(stored: pa.Schema, entity: str, renaming: Renaming) -> str | None:
    """A query over the table `stored`, of the entity type with that earlier name. None if no name in it has changed."""
    fields = {reference_column(old): reference_column(new) for old, new in renaming.entities.items()}
    fields |= renaming.fields.get(entity, {})
    # Records and golden records have a column for each field. Other tables name a field in a row.
    has_fields = "source_ids" in stored.names or {"_hash", "_created_at"} <= set(stored.names)
    selected = []
    for column in stored:
        value, alias = name(column.name), column.name
        if column.name in _SOURCE_COLUMNS:
            value = _mapped(value, renaming.feeds)
        elif column.name == "source_ids" and renaming.feeds:
            source = _mapped("split_part(id, ':', 1)", renaming.feeds)
            value = f"list_sort(list_transform(source_ids, lambda id: {source} || substr(id, strpos(id, ':'))))"
        elif has_fields:
            value, alias = _with_parts_renamed(column, fields), _column_name(column.name, fields, renaming)
        elif column.name == "field":
            value = _mapped(value, fields)
        elif column.name == "fields" and fields:
            value = f"list_transform(fields, lambda field: {_mapped('field', fields)})"
        selected.append((value, name(alias)))
    if all(value == alias for value, alias in selected) and [a for _, a in selected] == [*map(name, stored.names)]:
        return None
    return f"select {', '.join(f'{value} as {alias}' for value, alias in selected)} from stored"


def _mapped(value: str, names: Mapping[str, str]) -> str:
    cases = " ".join(f"when {text(old)} then {text(new)}" for old, new in names.items())
    return f"case {value} {cases} else {value} end" if names else value


def _column_name(column: str, fields: Mapping[str, str], renaming: Renaming) -> str:
    references = {referring_column(old): referring_column(new) for old, new in renaming.feeds.items()}
    field, separator, part = column.partition("__")
    return references.get(column) or f"{fields.get(field, field)}{separator}{part}"


def _with_parts_renamed(column: pa.Field, fields: Mapping[str, str]) -> str:
    """A group that collects is a list of structs, with a part for each of its fields."""
    is_group = pa.types.is_list(column.type) and pa.types.is_struct(column.type.value_type)
    parts = [part.name for part in column.type.value_type] if is_group else []
    if not fields.keys() & parts:
        return name(column.name)
    renamed = ", ".join(f"{text(fields.get(part, part))}: item.{name(part)}" for part in parts)
    return f"list_transform({name(column.name)}, lambda item: {{{renamed}}})"


def rename_settings(settings: Mapping[str, Any], renaming: Renaming, labels: Labels) -> dict[str, Any]:
    """Settings as JSON. `labels` are the later ones, which give each thing's `renamed_from`, as for a run."""
    if not renaming or not settings:
        return dict(settings)
    entities = {}
    for earlier, entity in settings["entities"].items():
        renamed = entities[renaming.entity(earlier)] = _renamed(entity, partial(renaming.field, earlier), renaming.feed)
        _note_keys(renamed["fields"], labels, fields_of(labels.key(ENTITIES, renaming.entity(earlier))))
        _note_keys(renamed["sources"], labels, FEEDS)
    facts = _renamed({"sources": settings["facts"]}, str, renaming.feed)["sources"]
    _note_keys(entities, labels, ENTITIES)
    _note_keys(facts, labels, FEEDS)
    return {**settings, "entities": entities, "facts": facts}


def _note_keys(things: dict[str, Any], labels: Labels, scope: str) -> None:
    for label, thing in things.items():
        thing["renamed_from"] = None if (key := labels.key(scope, label)) == label else key


def _renamed(section: Any, field: Rename, feed: Rename) -> Any:
    def named(value: Any, rename: Rename) -> Any:
        if isinstance(value, dict):
            return {rename(key): _renamed(item, field, feed) for key, item in value.items()}
        if isinstance(value, list):
            return [named(item, rename) for item in value]
        return rename(value) if isinstance(value, str) else value

    def setting(key: str, value: Any) -> Any:
        if key in _NAMING_FIELDS or key in _NAMING_SOURCES:
            return named(value, field if key in _NAMING_FIELDS else feed)
        if key == "references":
            return {column: feed(source) for column, source in value.items()}
        if key == "order_by":
            return _renamed_in_sql("order by ", value, field)
        return named(value, str) if key in ("groups", "renamed") else _renamed(value, field, feed)

    if isinstance(section, list):
        return [_renamed(item, field, feed) for item in section]
    return {key: setting(key, value) for key, value in section.items()} if isinstance(section, dict) else section


def _renamed_in_sql(opening: str, written: str, field: Rename) -> str:
    import sqlglot
    from sqlglot import exp

    query = sqlglot.parse_one(f"select 1 {opening}{written}", "duckdb")
    columns = [column for column in query.find_all(exp.Column) if field(column.name) != column.name]
    for column in columns:
        column.replace(exp.column(field(column.name), quoted=True))
    return query.sql("duckdb")[len(f"select 1 {opening}") :] if columns else written


def rename_manifest(manifest: Manifest, renaming: Renaming, labels: Labels) -> Manifest:
    """It has no digests, so that the next run publishes every table under the new names."""
    summaries = {}
    for owner, stages in manifest.summaries.items():
        if owner == FACTS:
            summaries[owner] = {renaming.feed(facts): summary for facts, summary in stages.items()}
        else:
            summaries[renaming.entity(owner)] = {
                stage: _renamed_summary(summary, partial(renaming.field, owner), renaming.feed)
                for stage, summary in stages.items()
            }
    checks = [
        check | {"stage": renaming.feed(check["stage"])}
        if check["entity"] == FACTS
        else check | {"entity": renaming.entity(check["entity"])}
        for check in manifest.checks
    ]
    pinned = {
        "settings": rename_settings(manifest.pins.settings, renaming, labels),
        "models": {renaming.entity(entity): number for entity, number in manifest.pins.models.items()},
        "digests": {},
        "methods": {},
    }
    pins = manifest.pins.model_copy(update=pinned)
    return manifest.model_copy(update={"pins": pins, "summaries": summaries, "checks": checks})


def _renamed_summary(summary: dict[str, Any], field: Rename, feed: Rename) -> dict[str, Any]:
    renamed = dict(summary)
    if "sources" in summary:
        renamed["sources"] = {feed(source): count for source, count in summary["sources"].items()}
    if "conventions" in summary:
        renamed["conventions"] = {
            feed(source): {field(label): way for label, way in ways.items()}
            for source, ways in summary["conventions"].items()
        }
    return renamed


def rename_model(model: dict[str, Any], renaming: Renaming) -> dict[str, Any]:
    """model.json names sources in the keys of `records` and of `source_*`, alone or as a sorted pair."""
    return {
        part: {":".join(sorted(map(renaming.feed, sources.split(":")))): value for sources, value in content.items()}
        if isinstance(content, dict) and (part == "records" or part.startswith("source_"))
        else content
        for part, content in model.items()
    }
