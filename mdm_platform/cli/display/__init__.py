"""What commands show. This module stays light, for `mdm --help`; the others are imported when they are needed."""

from rich.console import Console

#: Progress and summaries. Markup is off, because file names and values may hold square brackets.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
#: Answers meant for people, on standard output.
output = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)

_LONGEST_VALUE = 200


def printable(value: str | None) -> str:
    """Values may hold line breaks and terminal escapes."""
    if not value:
        return "(blank)"
    return "".join(letter if letter.isprintable() else " " for letter in value[:_LONGEST_VALUE])
