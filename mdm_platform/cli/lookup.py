"""`mdm lookup`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import output, printable
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption
from mdm_platform.errors import InputError
from mdm_platform.records import Record

if TYPE_CHECKING:
    from mdm_platform.engines import Engine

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
            entity_id = _id_of_record(engine, subject) if ":" in subject else subject.strip().lower()
            if entity_id and _show(engine, name, entity_id):
                return
    raise InputError(f"'{subject}' is neither an ID that this project has published nor a live record.")


def _id_of_record(engine: "Engine", reference: str) -> str | None:
    from mdm_platform.engines.sql import text

    source, key = map(text, Record.parse(reference))
    found = engine.rows(f"select entity_id from crosswalk where source = {source} and source_id = {key}")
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
