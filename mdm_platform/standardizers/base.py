"""The declaration of a field type."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mdm_platform.config.survivorship import NamedRule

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
class Recognition:
    """How `mdm init` knows a column of this type."""

    headers: Collection[str] = ()
    """Phrases in a header that suggest the type, as lower-case words. They add to the headers vocabulary."""
    plausible: Callable[[str], object] | None = None
    """What half of the values must pass for a header to be believed."""
    evident: Callable[[str], object] | None = None
    """Values that pass this are of the type, whatever their header says."""
    evident_share: float = 0.8
    """The share of a column's values that must be evident."""


#: For facts that change, so that disagreement is likely to be news.
CHANGING: tuple[NamedRule, ...] = ("most_recent", "most_frequent")
#: For facts that seldom change, so that disagreement is likely to be a mistake.
LASTING: tuple[NamedRule, ...] = ("most_frequent", "most_recent", "longest")


@dataclass(frozen=True)
class Standardizer:
    """All that there is to a field type: how it is cleaned, recognised, formatted, compared and merged."""

    clean: Callable[[str, str], Cleaned]
    """Takes a value and its column's convention, or "". The results are for comparing, never for display."""
    shortcut: Callable[[str], Shortcut] | None = None
    """Takes the convention."""
    parts: Mapping[str, Literal["text", "texts", "flag"]] = field(default_factory=dict)
    """What `clean` gives besides `clean` and `valid`."""
    longest: int | None = 2_000
    """A longer value is no name or address, and is unreadable. This bounds the time that parsing takes."""
    convention: Literal["region", "date_order", "decimal_mark", "postal_region"] | None = None
    """What must be known to read its values. A region is the row's own country where it has one."""

    recognition: Recognition = Recognition()

    format: str = "trim({value})"
    """SQL for the value in `golden_clean`. In braces stand `value`, which is the source's text, and the outputs."""
    sql_type: Literal["varchar", "date", "double", "boolean"] = "varchar"
    """The type of that value. Text that cannot be cast to it is null."""

    compared_as: Literal["category", "identifier", "number", "date", "text"] | None = None
    """The general comparison that suits its clean values. None if it has a recipe of its own, or is no evidence."""
    blocks: bool = False
    """Records with the same clean value are compared with each other."""

    survivorship: tuple[NamedRule, ...] = CHANGING
    """The rules that choose its golden value, after those that the user gives."""
    part_of: Literal["name", "address", "position"] | None = None
    """The whole whose fields are chosen together."""
    distinguishing: tuple[str, ...] = ()
    """Parts that tell two values apart in survivorship, although their clean forms are equal."""
    ranked_by: tuple[str, ...] = ()
    """Further parts that survivorship rules read, where the type has them."""

    @property
    def outputs(self) -> dict[str, Literal["text", "texts", "flag"]]:
        return {"clean": "text", "valid": "flag", **self.parts}
