"""`mdm review`."""

from typing import Annotated

import typer

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, EntityOption, OutputOption, ProjectOption

MOST_QUESTIONS = 10_000


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    count: Annotated[int, typer.Option("--next", metavar="N", min=1, max=MOST_QUESTIONS, help="How many pairs.")] = 20,
    output: OutputOption = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """List the pairs most worth a steward's answer: as CSV on standard output, or in a file."""
    from mdm_platform.connectors.exports import write_table
    from mdm_platform.stewardship.review import questions_table

    loaded, store = open_state(project)
    written = write_table(questions_table(loaded, store, loaded.entity_name(entity), count), output)
    if written < count:
        console.print(f"Found {written:,} of {count:,}: no other compared pair is still undecided.")
    if written:
        console.print("Write match or no-match under `decision`, then: mdm decide --file FILE; mdm train; mdm run")
