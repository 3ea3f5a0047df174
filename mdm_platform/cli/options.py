"""Options, arguments and output that the commands share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from mdm_platform.errors import InputError

#: Progress and summaries. Markup is off, because file names and values may hold square brackets.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
#: Answers meant for people, on standard output.
output = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)

HERE = Path()

ProjectOption = Annotated[
    Path,
    typer.Option("--project", metavar="DIR", help="The folder that holds mdm.yaml.", show_default="the current folder"),
]
EntityOption = Annotated[
    str | None, typer.Option("--entity", metavar="NAME", help="The entity type, where the project has several.")
]


def parse_record(reference: str) -> tuple[str, str]:
    from mdm_platform.stewardship.decisions.kinds import Record

    return Record.parse(reference)


def parse_time(text: str) -> datetime:
    """An ISO 8601 date or time as naive UTC. One with no offset is taken to be in UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise InputError(f"'{text}' is not a time. Write it like 2025-03-31 or 2025-03-31T18:00:00+02:00.") from None
