"""`mdm lookup`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import output, printable
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption
from mdm_platform.errors import InputError

if TYPE_CHECKING:
    from mdm_platform.engines import Engine
    from mdm_platform.store import Snapshot

_MOST_RECORDS = 20
_EVENTS = {
    "merged": "merged into {}",
    "split": "lost records to {}",
    "restored": "restored, out of {}",
    "other merged": "absorbed {}",
    "other split": "gained records from {}",
    "other restored": "gave back {}",
}


def register(app: typer.Typer) -> None:
    app.command()(lookup)


def lookup(
    subject: Annotated[str, typer.Argument(metavar="ID", help="An entity ID of any age, or a record as SOURCE:ID.")],
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Show where an ID leads now, and what has happened to it."""
    from mdm_platform.engines import DuckDBEngine

    opened, store = open_state(project)
    snapshot = store.snapshots.get()
    wanted = opened.entity_name(entity) if entity else None
    with DuckDBEngine() as engine:
        for name in (name for name in snapshot.entities() if wanted in (None, name)):
            snapshot.read(engine, name, "crosswalk", "id_registry", "id_events")
            # An ID that was adopted from an earlier master can be any text, even one with a colon.
            for entity_id in (subject.strip(), subject.strip().lower(), _id_of_record(engine, snapshot, name, subject)):
                if entity_id and _show(engine, name, entity_id):
                    return
    raise InputError(f"'{subject}' is neither an ID that this project has published nor a live record.")


def _id_of_record(engine: "Engine", snapshot: "Snapshot", name: str, reference: str) -> str | None:
    """The key may be spelt in another way, or have been merged away by its source."""
    from mdm_platform.engines.sql import text, texts
    from mdm_platform.stages.staging.spellings import spellings_of

    source, _, key = reference.partition(":")
    tables = [table for table in ("crosswalk", "merged_keys") if snapshot.has(name, table)]
    snapshot.read(engine, name, *tables)
    known = " union all ".join(f"select source, source_id, entity_id from {table}" for table in tables)
    found = engine.rows(f"""
        select entity_id from ({known}) where source = {text(source)} and source_id in ({texts(spellings_of(key))})
        order by source_id <> {text(key)}, source_id""")
    return found[0]["entity_id"] if found else None


def _show(engine: "Engine", name: str, entity_id: str) -> bool:
    from mdm_platform.engines.sql import text
    from mdm_platform.stages.identity import successors

    leads_to = successors(engine, entity_id)
    if leads_to is None:
        return False
    state = "is retired" if not leads_to else "is live" if leads_to == [entity_id] else f"leads to {leads_to[0]}"
    output.print(Text.assemble(f"{name} {entity_id} ", (state, "bold")))
    for live in leads_to:
        members = engine.rows(f"""
            select source || ':' || source_id as record, count(*) over () as total
            from crosswalk where entity_id = {text(live)} order by _rid limit {_MOST_RECORDS}
        """)
        more = f" and {members[0]['total'] - len(members):,} more" if members[0]["total"] > len(members) else ""
        output.print(f"Records: {', '.join(printable(row['record']) for row in members)}{more}")
    for row in engine.rows(f"""
        select snapshot, event, other_entity_id as other from id_events where entity_id = {text(entity_id)}
        union all
        select snapshot, 'other ' || event, entity_id from id_events where other_entity_id = {text(entity_id)}
        order by all
    """):
        told = _EVENTS[row["event"]].format(row["other"]) if row["other"] else row["event"]
        output.print(f"Snapshot {row['snapshot']}: {told}")
    return True
