"""What every standardizer has in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

#: `clean`, `valid` and any parts of one value; what is left out is null. None is a blank or a placeholder.
Cleaned = Mapping[str, Any] | None

#: Something was written, but nothing in it can be compared.
UNREADABLE: Mapping[str, Any] = {"valid": False}


@dataclass(frozen=True)
class Shortcut:
    """SQL that cleans the regular values in a column called `value`, exactly as the Python function would."""

    shape: str
    """A pattern that regular values match in full."""
    steps: tuple[Mapping[str, str], ...]
    """Named expressions, each step seeing those before it. Parts left out are null, and `valid` is true."""
    unless: str = "false"
    """A condition, over the steps, that hands a value to Python after all."""


@dataclass(frozen=True)
class Standardizer:
    """Cleans the values of one field type. Results are for comparing, never for display.

    Both functions take the column's convention: its region, day/month order, decimal mark or postcode
    width, according to the type, and "" where there is none.
    """

    clean: Callable[[str, str], Cleaned]
    shortcut: Callable[[str], Shortcut] | None = None
    parts: Mapping[str, Literal["text", "texts", "flag"]] = field(default_factory=dict)
    longest: int | None = 2_000
    """A longer value is no name or address, and is unreadable. This bounds the time that parsing takes."""

    @property
    def outputs(self) -> dict[str, Literal["text", "texts", "flag"]]:
        return {"clean": "text", "valid": "flag", **self.parts}
