"""Options and arguments that the commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from mdm_platform.errors import InputError
from mdm_platform.times import iso_time

HERE = Path()

ProjectOption = Annotated[
    Path,
    typer.Option("--project", metavar="DIR", help="The folder that holds mdm.yaml.", show_default="the current folder"),
]
SnapshotOption = Annotated[int | None, typer.Option(metavar="N", help="Read this snapshot.")]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .parquet, .jsonl or .xlsx file.")
]
EntityOption = Annotated[
    str | None, typer.Option("--entity", metavar="NAME", help="The entity type, where the project has several.")
]


def parse_time(text: str) -> datetime:
    if (time := iso_time(text)) is None:
        raise InputError(f"'{text}' is not a time. Write it like 2025-03-31 or 2025-03-31T18:00:00+02:00.")
    return time
