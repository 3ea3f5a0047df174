"""Divides an entity type's fields into contests: sets of fields for which its records are ranked once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field, FieldType
from mdm_platform.config.survivorship import Rule
from mdm_platform.stages.survivorship.cells import Cell

_FAMILIES: dict[FieldType, str] = {
    **dict.fromkeys(("address", "street", "house_number", "city", "region", "postcode", "country"), "address"),
    **dict.fromkeys(("latitude", "longitude"), "position"),
    **dict.fromkeys(("person_name", "given_name", "family_name"), "name"),
}

#: Words in a field's name that say which of several addresses it is part of.
_LABELS = frozenset(
    {
        "bill", "billing", "business", "delivery", "home", "invoice", "mailing", "office", "registered", "ship",
        "shipping", "work",
    }
)  # fmt: skip

#: Words which show that a field is no part of the main address or name.
_ASIDES = frozenset(
    {"alias", "alt", "birth", "citizenship", "death", "former", "maiden", "nationality", "other", "previous", "spouse"}
)

#: Facts that seldom change, so that disagreement is more likely a mistake than news.
_LASTING: frozenset[FieldType] = frozenset(
    {"person_name", "given_name", "family_name", "organization_name", "title", "identifier", "date"}
)


@dataclass(frozen=True)
class Contest:
    cells: tuple[Cell, ...]
    rules: tuple[Rule, ...]
    """The user's rules."""
    group: str | None = None
    """The name of a declared group."""
    is_name: bool = False
    """The parts of a name come from the best record, but one that it lacks comes from the next best."""

    @property
    def slots(self) -> list[tuple[Cell, ...]]:
        """Sets of cells that are each filled from one record."""
        return [(cell,) for cell in self.cells] if self.is_name else [self.cells]

    @property
    def chain(self) -> list[Rule]:
        """Every rule that ranks the records, defaults included."""
        own: list[Rule] = [rule for rule in self.rules if rule not in ("sum", "collect")]
        chain: list[Rule] = own if "valid" in own else ["valid", *own]
        return chain + [rule for rule in self._defaults if rule not in chain]

    @property
    def _defaults(self) -> list[Rule]:
        if self.is_name:
            return ["most_complete", "most_frequent", "most_recent", "longest"]
        if len(self.cells) > 1:
            return ["most_recent", "most_complete", "most_frequent"]
        if self.cells[0].field.type in _LASTING:
            return ["most_frequent", "most_recent", "longest"]
        return ["most_recent", "most_frequent"]


def plan_contests(entity: EntityType, related: Sequence[str]) -> list[Contest]:
    """Every field and related column is in exactly one contest."""
    cells = {column: Cell(column, field) for column, field in entity.fields.items()}
    shared = tuple(entity.survivorship)
    contests = [
        Contest(tuple(cells.pop(column) for column in group.fields), tuple(group.survivorship) or shared, label)
        for label, group in entity.groups.items()
    ]
    families: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells.values():
        if cell.field.type in _FAMILIES and not cell.field.survivorship:
            families[_FAMILIES[cell.field.type]].append(cell)
        else:
            contests.append(Contest((cell,), tuple(cell.field.survivorship) or shared))
    for family, members in families.items():
        contests += [Contest(tuple(parts), shared, is_name=family == "name") for parts in _wholes(members)]
    return contests + [Contest((Cell(column, Field(type="passthrough")),), shared) for column in related]


def _wholes(parts: list[Cell]) -> list[list[Cell]]:
    """Tells a billing address from a shipping one. Unlabelled parts complete the first address that lacks them."""
    labelled: dict[frozenset[str], list[Cell]] = defaultdict(list)
    for cell in parts:
        words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", cell.column)}
        labelled[(_LABELS | _ASIDES) & words].append(cell)
    plain = labelled.pop(frozenset(), [])
    for label, whole in labelled.items():
        if not label & _ASIDES and not {cell.field.type for cell in whole} & {cell.field.type for cell in plain}:
            whole.extend(plain)
            return list(labelled.values())
    return [whole for whole in (plain, *labelled.values()) if whole]
