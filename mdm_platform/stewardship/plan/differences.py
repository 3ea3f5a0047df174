"""Compares an entity type's tables in a draft with those of its parent."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from mdm_platform.engines import Engine
from mdm_platform.engines.layers import is_layered
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.stages.identity import count_events
from mdm_platform.stewardship.plan.report import EntityPlan, Example, Fill, SourceChanges
from mdm_platform.store import Draft

_EXAMPLES = 3
_LABEL_VALUES = 4


class Disturbed(NamedTuple):
    """In a run that follows a change, the only rows of `standardized` that can differ."""

    before: Path
    after: Path


def compare(
    engine: Engine, draft: Draft, entity: str, fields: Collection[str], disturbed: Disturbed | None
) -> EntityPlan:
    draft.read(engine, entity, "changes")
    for table in ("id_events", "golden_history"):
        draft.read_news(engine, table, entity, table)
    for table in ("standardized", "golden"):
        engine.read(f"{table}_after", draft.table(entity, table))
    _read_changed(engine, draft, entity, "golden")
    if disturbed:
        engine.read("standardized_before", disturbed.before)
        engine.read("standardized_news", disturbed.after)
    else:
        _read_changed(engine, draft, entity, "standardized")
    if draft.has(entity, "merged_keys"):
        draft.read(engine, entity, "merged_keys")
    else:
        engine.view("merged_keys", "select source, source_id, old_entity_id as entity_id from changes limit 0")
    _narrow_golden(engine, draft, is_layered(draft.table(entity, "golden_history")))
    events = count_events(engine, str(draft.number))
    cells, cell_examples = _changed_cells(engine)
    shown = [event for event, count in events.items() if count and event != "created"]
    return EntityPlan(
        sources=_source_changes(engine, fields, is_narrowed=bool(disturbed)),
        events=events,
        changed_cells=cells,
        examples=_event_examples(engine, draft.number, shown) + cell_examples,
    )


def _read_changed(engine: Engine, draft: Draft, entity: str, table: str) -> None:
    """Names `<table>_before`, and `<table>_news` with every row that it lacks."""
    draft.read_news(engine, f"{table}_news", entity, table)
    if folder := draft.previous(entity, table):
        engine.read(f"{table}_before", folder)
    else:
        engine.view(f"{table}_before", f"select * from {table}_after limit 0")


def _narrow_golden(engine: Engine, draft: Draft, follows_change: bool) -> None:
    """Keep only the golden records that have changed, or that an event's example may show."""
    events = f"id_events where snapshot = {draft.number} and event != 'created'"
    ended = f"golden_history where valid_to = cast({text(draft.created_at.isoformat(' '))} as timestamp)"
    engine.create(
        "touched",
        f"""
        select entity_id from {ended}
        union all select entity_id from {events}
        union all select other_entity_id from {events}
        """,
    )
    # With the same fields, the versions that end now are the parent's rows, and are found without reading all of those.
    before = ended if follows_change else "golden_before semi join touched using (entity_id)"
    engine.create("golden_before", f"select {names(engine.schema('golden_before').names)} from {before}")
    engine.create("golden_after", "select * from golden_news semi join touched using (entity_id)")


def _source_changes(engine: Engine, fields: Collection[str], *, is_narrowed: bool) -> dict[str, SourceChanges]:
    before, after = (engine.schema(f"standardized_{side}").names for side in ("before", "after"))
    shared = [field for field in fields if field in before]
    version = "hash(source, source_id, _hash)"
    arrivals = f"""(select *, {version} as _version from standardized_news) as latest
        anti join (
            select {version} as _version from standardized_before semi join standardized_news using (source_id)
        ) as earlier using (_version)"""
    old, new, arriving = (
        _counts_by_source(engine, rows, [_value_column(field, columns) for field in shared])
        for rows, columns in (("standardized_before", before), ("standardized_after", after), (arrivals, after))
    )
    if is_narrowed:  # The rows that were left out are the same as afterwards.
        news = _counts_by_source(engine, "standardized_news", [_value_column(field, after) for field in shared])
        for source, counts in new.items():
            old[source] = [was + now - made for was, now, made in zip(old[source], counts, news[source], strict=True)]
    moved = _counts_by_source(
        engine,
        "changes",
        [f"case when {test} then 1 end" for test in ("old_entity_id is null", "old_entity_id != new_entity_id")],
    )
    merged = """(select source, source_id, old_entity_id as entity_id from changes where new_entity_id is null) as gone
        semi join merged_keys using (source, source_id, entity_id)"""
    merged_away = _counts_by_source(engine, merged, [])
    changes = {}
    for source in sorted({*old, *new}):
        _, added, reidentified = moved[source]
        records, *fills = zip(old[source], new[source], arriving[source], strict=True)
        changes[source] = SourceChanges(
            before=records[0],
            added=added,
            edited=records[2] - added,
            deleted=records[0] + added - records[1],
            reidentified=reidentified,
            merged_away=merged_away[source][0],
            filled={
                field: Fill(before=fill[0], after=fill[1], arriving=fill[2])
                for field, fill in zip(shared, fills, strict=True)
            },
        )
    return changes


def _counts_by_source(engine: Engine, rows: str, values: list[str]) -> dict[str, list[int]]:
    """For any source: its number of rows, and then in how many each value is not null."""
    counts = ", ".join(f"count({value}) as count_{i}" for i, value in enumerate(["*", *values]))
    found = engine.rows(f"select source, {counts} from {rows} group by source")
    return defaultdict(lambda: [0] * (len(values) + 1), {row.pop("source"): list(row.values()) for row in found})


def _value_column(field: str, columns: Collection[str]) -> str:
    """A column that is null where the field is blank, or a placeholder such as n/a."""
    return name(f"{field}__valid" if f"{field}__valid" in columns else field)


def _changed_cells(engine: Engine) -> tuple[dict[str, int], list[Example]]:
    before, after = (engine.schema(f"golden_{side}").names for side in ("before", "after"))
    cells = {
        field: [
            f"cast({table}.{name(field)} as varchar)" if field in columns else "cast(null as varchar)"
            for table, columns in (("b", before), ("a", after))
        ]
        for field in dict.fromkeys([*after, *before])
        if field not in ("entity_id", "source_ids")
    }
    differs = {field: f"{old} is distinct from {new}" for field, (old, new) in cells.items()}
    both = "from golden_before as b join golden_after as a on a.entity_id = b.entity_id"
    measures = ", ".join(
        f"count(case when {test} then 1 end) as cells_{i}, min(case when {test} then a.entity_id end) as first_{i}"
        for i, test in enumerate(differs.values())
    )
    [row] = engine.rows(f"select {measures} {both}")
    firsts = {field: row[f"first_{i}"] for i, field in enumerate(cells) if row[f"cells_{i}"]}
    old, new = (_golden(engine, side, firsts.values()) for side in ("before", "after"))
    examples = [
        Example(
            kind="changed",
            entity_id=entity_id,
            field=field,
            before=_shown(old[entity_id].get(field)),
            after=_shown(new[entity_id].get(field)),
        )
        for field, entity_id in firsts.items()
    ]
    return {field: row[f"cells_{i}"] for i, field in enumerate(cells) if field in firsts}, examples


def _event_examples(engine: Engine, snapshot: int, kinds: list[str]) -> list[Example]:
    events = [
        row
        for kind in kinds
        for row in engine.rows(f"""
            select event, entity_id, other_entity_id from id_events
            where snapshot = {snapshot} and event = {text(kind)}
            order by entity_id, other_entity_id
            limit {_EXAMPLES}
        """)
    ]
    ids = {row[column] for row in events for column in ("entity_id", "other_entity_id") if row[column]}
    old, new = (_golden(engine, side, ids) for side in ("before", "after"))
    # A merge is judged by its two sides as they were, and a split by its two sides as they will be.
    sides = {kind: new | old if kind == "merged" else old | new for kind in kinds}
    return [
        Example(
            kind=row["event"],
            entity_id=row["entity_id"],
            other_entity_id=row["other_entity_id"],
            before=_label(sides[row["event"]].get(row["entity_id"])),
            after=_label(sides[row["event"]].get(row["other_entity_id"])),
        )
        for row in events
    ]


def _golden(engine: Engine, side: str, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    rows = engine.rows(f"select * from golden_{side} where entity_id in ({texts(ids)})") if ids else []
    return {row.pop("entity_id"): row for row in rows}


def _label(golden: dict[str, Any] | None) -> str | None:
    if golden is None:
        return None
    values = [value for field, value in golden.items() if value and field != "source_ids"]
    records = golden["source_ids"]
    more = f" and {len(records) - 1:,} more" if len(records) > 1 else ""
    return f"{_shown(values[:_LABEL_VALUES])} ({records[0]}{more})"


def _shown(value: Any) -> str | None:
    if isinstance(value, dict):
        return _shown(list(value.values()))
    if isinstance(value, list):
        return ", ".join(filter(None, map(_shown, value)))
    return None if value is None else str(value)
