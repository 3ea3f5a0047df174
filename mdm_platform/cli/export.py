"""`mdm export`."""

from typing import Annotated

import typer

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, EntityOption, OutputOption, ProjectOption, SnapshotOption, parse_time

_TABLES = (
    "golden, golden_clean, crosswalk, lineage, pairs, duplicates, merged_keys, changes, golden_changes, id_events, "
    "rejects, golden_history, hierarchy, hierarchy_conflicts, or a fact table's name."
)


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    table: Annotated[str, typer.Argument(metavar="TABLE", help=_TABLES)],
    output: OutputOption = None,
    snapshot: SnapshotOption = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Read the snapshot current at this time.")] = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Write a published table: as CSV on standard output, or to a file."""
    from mdm_platform.connectors.exports import write_table
    from mdm_platform.pipeline.reading import open_table

    loaded, store = open_state(project)
    chosen = store.snapshots.get(snapshot, as_of=None if as_of is None else parse_time(as_of))
    with open_table(loaded, store, chosen, table, entity) as reader:
        rows = write_table(reader, output)
    if output:
        console.print(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} from snapshot {chosen.number} to {output}.")
