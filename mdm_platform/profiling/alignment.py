"""Gathers the sources' columns into fields: by type, then by name and values."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

from mdm_platform.config.fields import RESERVED_NAMES, FieldType
from mdm_platform.connectors.files import column_id
from mdm_platform.profiling.columns import Column, split_camel_case
from mdm_platform.profiling.field_types import Types
from mdm_platform.profiling.meanings import Meanings, role_of
from mdm_platform.standardizers.folding import fold

#: Types that many unrelated facts have, so that sharing one does not make two columns the same fact.
_BROAD_TYPES = ("identifier", "category", "number", "text", "passthrough")
_LONGEST_NAME = 60


@dataclass
class Aligned:
    """A field, and the columns that hold it: at most one of each source."""

    name: str
    type: FieldType
    columns: list[Column] = field(default_factory=list)


@dataclass
class Alignment:
    meanings: Meanings
    declared: Collection[Column]
    """The columns whose types the user gave."""
    fields: list[Aligned] = field(default_factory=list)

    def add(self, types: Types) -> dict[str, str]:
        """Place one source's columns. Returns the header that holds each field."""
        scored = [
            (self._affinity(column, aligned, types), column, aligned)
            for column in types
            for aligned in self.fields
            if aligned.type == types[column]
        ]
        placed: dict[Column, Aligned] = {}
        for affinity, column, aligned in sorted(scored, key=lambda score: -score[0]):
            if affinity > 0 and column not in placed and all(aligned is not taken for taken in placed.values()):
                placed[column] = aligned
        for column, field_type in types.items():
            if column not in placed:
                placed[column] = Aligned(field_name(column.header, [each.name for each in self.fields]), field_type)
                self.fields.append(placed[column])
            placed[column].columns.append(column)
        return {placed[column].name: column.header for column in types}

    def _affinity(self, column: Column, aligned: Aligned, types: Types) -> float:
        """Positive if the column may join the field, and higher the better it fits."""
        if any(column_id(column.header) == column_id(other.header) for other in aligned.columns):
            return 10
        if aligned.type == "passthrough":
            return 0
        alone = [*types.values()].count(aligned.type) == [each.type for each in self.fields].count(aligned.type) == 1
        return max(self._likeness(column, other, aligned.type, alone=alone) for other in aligned.columns)

    def _likeness(self, column: Column, other: Column, field_type: FieldType, *, alone: bool) -> float:
        meaning, other_meaning = self.meanings[column], self.meanings[other]
        facts = [each.partition("/")[2] for each in (meaning, other_meaning)]
        same_fact = bool(facts[0]) and facts[0] == facts[1]
        different_facts = all(facts) and not same_fact
        wording = len({*column.words} & {*other.words}) / max(len({*column.words, *other.words}), 1)
        counters = field_type in _BROAD_TYPES and (column.is_counter or other.is_counter)
        overlap = 0 if counters else column.overlap(other)
        score = 0.1 + 2 * same_fact + wording + 2 * overlap
        if field_type not in _BROAD_TYPES:
            # A birthplace is not a home town, nor a middle name a first name.
            is_special = field_type in ("city", "given_name") and any(facts) and not same_fact
            return 0 if is_special or (field_type == "date" and different_facts) else score
        declared = column in self.declared and other in self.declared
        if field_type == "identifier":
            alike = column.shape == other.shape and not (counters or different_facts)
            named = any(role_of(each) == "identifier" for each in (meaning, other_meaning))
            return score if same_fact or overlap >= 0.05 or (declared and alike and (alone or named)) else 0
        shares_values = overlap >= 0.5 and field_type != "number" and not different_facts
        same_fact |= {*column.words} ^ {*other.words} == {"name"}
        return score if same_fact or shares_values or (declared and alone and not different_facts) else 0


def field_name(header: str, taken: Collection[str]) -> str:
    """The header in snake case. Accents are dropped, but other scripts stay readable to those who wrote them."""
    spaced = split_camel_case(header)
    is_latin = all("LATIN" in unicodedata.name(letter, "") for letter in spaced if letter.isalpha())
    stem = "_".join(re.findall(r"[^\W_]+", fold(spaced) if is_latin else spaced.lower()))[:_LONGEST_NAME].rstrip("_")
    if not stem[:1].isalpha():
        stem = f"column_{stem}".rstrip("_")
    if stem in RESERVED_NAMES:
        stem = f"original_{stem}"
    used = {name.casefold() for name in taken}
    numbered = (f"{stem}_{number}" for number in range(2, len(used) + 2))
    return next(name for name in (stem, *numbered) if name.casefold() not in used)
