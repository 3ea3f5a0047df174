"""`mdm review`."""

from pathlib import Path
from typing import Annotated

import typer

from mdm_platform.cli.options import HERE, EntityOption, ProjectOption, console

MOST_QUESTIONS = 10_000


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    count: Annotated[int, typer.Option("--next", metavar="N", min=1, max=MOST_QUESTIONS, help="How many pairs.")] = 20,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .parquet, .jsonl or .xlsx file.")
    ] = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """List the pairs most worth a steward's answer: as CSV on standard output, or in a file."""
    from mdm_platform.config.loading import load_project
    from mdm_platform.connectors.exports import write_table
    from mdm_platform.stewardship.review import questions_table
    from mdm_platform.store import Store

    loaded = load_project(project)
    written = write_table(questions_table(loaded, Store.open(loaded), loaded.entity_name(entity), count), output)
    if written < count:
        console.print(f"Found {written:,} of {count:,}: no other compared pair is still undecided.")
    if written:
        console.print("Write match or no-match under `decision`, then: mdm decide --file FILE; mdm train; mdm run")
