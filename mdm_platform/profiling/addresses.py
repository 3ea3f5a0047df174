"""A record may have several addresses, such as for billing and for shipping. The parts of each stay together."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mdm_platform.config.fields import FieldType
from mdm_platform.profiling import headers
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.meanings import Meanings

_USES = headers.table("uses")
_PARTS = ("address", "street", "house_number", "city", "region", "postcode", "country", "latitude", "longitude")
_TELLING_PARTS = ("address", "street", "postcode")
#: The likeliest main address first. Any other comes after these.
_MAIN_USES = ("", "registered", "billing", "mailing", "visiting", "home", "work")
_OPPOSITES = ({"home", "work"}, {"billing", "shipping"})


@dataclass(eq=False)
class Address:
    """The columns of one source that make up one address."""

    use: str
    columns: dict[Column, FieldType] = field(default_factory=dict)
    is_main: bool = False

    @property
    def source(self) -> str:
        return next(iter(self.columns)).source


def use_of(column: Column) -> str:
    return headers.look_up(column.words, _USES)


def addresses_in(types: Mapping[Column, FieldType], meanings: Meanings) -> list[Address]:
    """One source's addresses, the main one first."""
    parts = {column: types[column] for column in types if _is_part(types[column], meanings[column])}
    uses = {column: use_of(column) for column in parts}
    if all(count == 1 for count in Counter(part for part, _ in {(parts[each], uses[each]) for each in parts}).values()):
        # No part occurs under two uses, so "Home" and "Town" are one address.
        uses = dict.fromkeys(parts, max(uses.values(), default=""))
    found = {use: Address(use) for use in uses.values()}
    for column, part in parts.items():
        found[uses[column]].columns[column] = part
    ordered = sorted(found.values(), key=_rank)
    for address in ordered[:1]:
        address.is_main = True
    return ordered


def _is_part(field_type: FieldType, meaning: str) -> bool:
    return (field_type in _PARTS and meaning != "city/birth") or (field_type, meaning) == ("text", "text/second_line")


def _rank(address: Address) -> tuple[bool, int]:
    is_sparse = (
        max((column.fill for column, part in address.columns.items() if part in _TELLING_PARTS), default=0) < 0.2
    )
    return is_sparse, _MAIN_USES.index(address.use) if address.use in _MAIN_USES else len(_MAIN_USES)


def likeness(address: Address, others: Sequence[Address]) -> float:
    """Positive if it may share fields with these addresses of other sources, and higher the better it fits."""
    if any({address.use, other.use} in _OPPOSITES for other in others):
        return 0
    own, theirs = (
        [column for each in group for column, part in each.columns.items() if part in _TELLING_PARTS]
        for group in ([address], others)
    )
    overlap = max((column.overlap(other) for column in own for other in theirs), default=0)
    same_use = any(other.use == address.use for other in others)
    both_main = address.is_main and any(other.is_main for other in others)
    # Billing and shipping addresses are mostly equal, so values only decide where the headers and ranks do not.
    return 2 * same_use + 0.6 * both_main + (overlap if overlap >= 0.3 and (address.is_main or not address.use) else 0)


def redundant_lines(types: Mapping[Column, FieldType], meanings: Meanings) -> list[Column]:
    """Addresses written out whole, where the same rows also have them in parts."""
    redundant = []
    for address in addresses_in(types, meanings):
        by_part = defaultdict(list)
        for column, part in address.columns.items():
            by_part["address" if part == "street" else part].append(column)
        lines = by_part["address"]
        redundant += [whole for whole in lines if any(_contains(whole, line) for line in lines if line is not whole)]
    return redundant


def _contains(whole: Column, line: Column) -> bool:
    pairs = zip(whole.cells, line.cells, strict=True)
    longer = sum(1 for long, short in pairs if long and short and short in long and short != long)
    return longer > 0.8 * len(whole.values)
