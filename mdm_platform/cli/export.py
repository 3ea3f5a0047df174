"""mdm export"""

from pathlib import Path
from typing import Annotated

import typer

from mdm_platform.cli.options import HERE, EntityOption, ProjectOption, console, parse_time

_TABLES = "golden, crosswalk, lineage, pairs, changes, id_events, rejects, golden_history, or a fact table's name."


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    table: Annotated[str, typer.Argument(metavar="TABLE", help=_TABLES)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .parquet, .jsonl or .xlsx file.")
    ] = None,
    snapshot: Annotated[int | None, typer.Option(metavar="N", help="Read this snapshot.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Read the snapshot current at this time.")] = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Write a published table: as CSV on standard output, or to a file."""
    from mdm_platform.config.loading import load_project
    from mdm_platform.connectors.exports import write_table
    from mdm_platform.pipeline.published import open_table
    from mdm_platform.store import Store

    loaded = load_project(project)
    store = Store.open(loaded)
    chosen = store.snapshots.get(snapshot, as_of=None if as_of is None else parse_time(as_of))
    with open_table(loaded, store, chosen, table, entity) as reader:
        rows = write_table(reader, output)
    if output:
        console.print(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} from snapshot {chosen.number} to {output}.")
