"""Keeps every version of every golden record, as a type-2 dimension, and lists those that a snapshot changed."""

from datetime import datetime
from pathlib import Path

from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import name, names, text
from mdm_platform.tables import GOLDEN_CHANGES, TableFinder

_PERIOD = ("valid_from", "valid_to")


def extend_history(engine: Engine, *, snapshot: int, at: datetime, previous: TableFinder) -> dict[str, int]:
    """From `golden`, make `golden_history`: one row for each period in which a golden record stayed the same.

    A period includes `valid_from` and excludes `valid_to`, which is null for the current version.
    """
    now, open_ended = f"cast({text(at.isoformat(' '))} as timestamp)", "cast(null as timestamp)"
    columns = [column for column in engine.schema("golden").names if column != "entity_id"]
    if (folder := previous("golden_history")) is None:
        engine.view("golden_history", f"select *, {now} as valid_from, {open_ended} as valid_to from golden")
        return {"new_versions": engine.count("golden")}

    engine.read("stored_history", folder)
    _align(engine, columns, snapshot)
    columns = [column for column in engine.schema("history_now").names if column != "entity_id"]
    same = " and ".join(f"h.{name(column)} is not distinct from g.{name(column)}" for column in columns)
    engine.create(
        "history_changed",
        f"""
        select coalesce(g.entity_id, h.entity_id) as entity_id, g.entity_id is not null as is_live
        from history_now as g
        full outer join (select * from history_before where valid_to is null) as h on h.entity_id = g.entity_id
        where case when g.entity_id = h.entity_id and {same} then false else true end
        """,
    )
    engine.view(
        "golden_history",
        f"""
        select h.entity_id, {names(columns, "h")}, h.valid_from,
            coalesce(h.valid_to, case when c.entity_id is not null then {now} end) as valid_to
        from history_before as h
        left join history_changed as c on c.entity_id = h.entity_id
        union all
        select entity_id, {names(columns)}, {now}, {open_ended}
        from history_now semi join history_changed using (entity_id)
        """,
    )
    return {"new_versions": engine.scalar("select count(*) from history_changed where is_live")}


def list_changes(engine: Engine, *, snapshot: int, previous: TableFinder, has_clean: bool = True) -> dict[str, int]:
    """Make `golden_changes`: one row for each entity whose row of `golden` or `golden_clean` is not the parent's.

    Reads those two and `id_registry`. Returns the number of each kind of change.
    """
    if (earlier := previous("golden")) is None:
        columns = [column for column in engine.schema("golden").names if column != "entity_id"]
        filled = _field_list({column: f"{name(column)} is not null" for column in columns})
        changed = f"""select entity_id, 'created' as change, {filled} as fields, cast(null as varchar) as merged_into
            from golden"""
    else:
        differences = [_differences(engine, "golden", earlier)]
        # Snapshots of the first release have no golden_clean, and a rollback can bring one of them back.
        if (earlier := previous("golden_clean")) and has_clean:
            differences.append(_differences(engine, "golden_clean", earlier))
        changed = f"""
            with differences as ({" union all ".join(differences)}),
            changed as (
                select entity_id, is_live, was_live, list_sort(list_distinct(flatten(list(fields)))) as fields
                from differences group by entity_id, is_live, was_live
            )
            select changed.entity_id,
                case when not was_live then 'created' when is_live then 'updated'
                    when successor is null then 'retired' else 'merged' end as change,
                case when is_live then fields else cast([] as varchar[]) end as fields,
                case when not is_live then successor end as merged_into
            from changed left join id_registry on id_registry.entity_id = changed.entity_id
        """
    listed = (
        f"select cast({snapshot} as bigint) as snapshot, {names(GOLDEN_CHANGES.names[1:])} from ({changed}) as listed"
    )
    engine.create("golden_changes", listed)
    counts = engine.rows("select change, count(*) as entities from golden_changes group by change")
    return dict.fromkeys(("created", "updated", "merged", "retired"), 0) | {
        row["change"]: row["entities"] for row in counts
    }


def _differences(engine: Engine, table: str, earlier: Path) -> str:
    """The entities whose row is new, gone or different, with the columns that differ."""
    engine.read(f"parent_{table}", earlier)
    now, before = ({field.name.lower(): field for field in engine.schema(each)} for each in (table, f"parent_{table}"))
    differs = {}
    for key, field in (before | now).items():
        column = name(field.name)
        if key in now and key in before and now[key].type == before[key].type:
            differs[field.name] = f"g.{column} is distinct from p.{column}"
        else:
            sides = [side for side, held in (("g", now), ("p", before)) if key in held]
            differs[field.name] = " or ".join(f"{side}.{column} is not null" for side in sides)
    changed = " or ".join(f"({test})" for test in differs.values())
    del differs["entity_id"]
    return f"""
        select coalesce(g.entity_id, p.entity_id) as entity_id, g.entity_id is not null as is_live,
            p.entity_id is not null as was_live, {_field_list(differs)} as fields
        from {table} as g full outer join parent_{table} as p on p.entity_id = g.entity_id
        where {changed}
    """


def _field_list(tests: dict[str, str]) -> str:
    """The names, in order, whose tests hold."""
    listed = ", ".join(f"case when {tests[column]} then {text(column)} end" for column in sorted(tests))
    return f"list_filter([{listed}], lambda listed: listed is not null)"


def _align(engine: Engine, columns: list[str], snapshot: int) -> None:
    """Make `history_before` and `history_now`, with the same columns however the fields have changed.

    A field that is gone keeps its column. One that changed type, say to a list, keeps its old values under a new name.
    """
    now = {field.name.lower(): field.type for field in engine.schema("golden")}
    before = {field.name: field.type for field in engine.schema("stored_history")}
    kept = {column.lower() for column, kind in before.items() if now.get(column.lower()) == kind}
    added = [column for column in columns if column.lower() not in kept]
    gone = {
        column: f"{column}__before_{snapshot}" if column.lower() in now else column
        for column in before
        if column.lower() not in kept and column not in _PERIOD
    }
    # Joining to no rows gives nulls of the right types, nested ones included.
    carried = [f"h.{name(column)} as {name(alias)}" for column, alias in gone.items()]
    shared = [f"{'g' if column in added else 'h'}.{name(column)} as {name(column)}" for column in columns]
    engine.view(
        "history_before",
        f"""
        select {", ".join(["h.entity_id", *shared, *carried, "h.valid_from", "h.valid_to"])}
        from stored_history as h
        left join (select * from golden limit 0) as g on g.entity_id = h.entity_id
        """,
    )
    engine.view(
        "history_now",
        f"""
        select {", ".join(["g.entity_id", names(columns, "g"), *carried])}
        from golden as g
        left join (select * from stored_history limit 0) as h on h.entity_id = g.entity_id
        """,
    )
