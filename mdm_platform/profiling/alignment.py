"""Gathers the sources' columns into fields: by type, then by name and values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from mdm_platform.config.fields import RESERVED_NAMES, FieldType
from mdm_platform.connectors.files import column_id
from mdm_platform.profiling import addresses, headers, values
from mdm_platform.profiling.addresses import Address
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.field_types import Types
from mdm_platform.profiling.meanings import Meanings, role_of
from mdm_platform.standardizers.folding import fold
from mdm_platform.standardizers.labels import label_of

#: Types that many unrelated facts have, so that sharing one does not make two columns the same fact.
_BROAD_TYPES = ("identifier", "category", "number", "text", "passthrough")
_CHANNELS = headers.table("channels")
_ALIASES = headers.terms("aliases")
_SPARES = headers.terms("spares")
_PART_NAMES = {"address": "street", "text": "line_2"}
_LONGEST_NAME = 60


@dataclass(eq=False)
class Aligned:
    """A field, and the columns that hold it: at most one of each source."""

    type: FieldType
    columns: list[Column] = field(default_factory=list)
    name: str = ""
    """Given by the settings, or once all columns are placed."""


@dataclass
class Alignment:
    meanings: Meanings
    declared: Collection[Column]
    """The columns whose types the user gave."""
    fields: list[Aligned] = field(default_factory=list)
    _addresses: list[list[Address]] = field(default_factory=list)
    """Each of the entity's addresses, as the sources have it."""

    def keep(self, fields: Collection[Aligned]) -> None:
        """Start from fields that the settings already have."""
        self.fields += fields
        by_source: dict[str, Types] = {}
        for aligned in self.fields:
            for column in aligned.columns:
                by_source.setdefault(column.source, {})[column] = aligned.type
        for types in by_source.values():
            self._place_addresses(types)

    def add(self, types: Types) -> None:
        """Place one source's columns."""
        self._place_addresses(types)
        scored = [
            (self._affinity(column, aligned, types), column, aligned)
            for column in types
            for aligned in self.fields
            if aligned.type == types[column] and self._address_of(column) is self._address_of(aligned.columns[0])
        ]
        placed: dict[Column, Aligned] = {}
        for affinity, column, aligned in sorted(scored, key=lambda score: -score[0]):
            if affinity > 0 and column not in placed and aligned not in placed.values():
                placed[column] = aligned
        for column, field_type in types.items():
            if column not in placed:
                placed[column] = Aligned(field_type)
                self.fields.append(placed[column])
            placed[column].columns.append(column)

    def named(self) -> dict[str, Aligned]:
        """Matching looks first at the first field of a type, so other names and other addresses come last."""
        main = max(self._addresses, key=lambda group: sum(each.is_main for each in group), default=None)

        def is_further(aligned: Aligned) -> bool:
            is_alias = aligned.type.endswith("_name") and aligned.columns[0].mentions(_ALIASES)
            return is_alias or self._address_of(aligned.columns[0]) not in (None, main)

        stems = {aligned: _stem(aligned) for aligned in self.fields if not aligned.name}
        for group in self._addresses:
            parts = [aligned for aligned in self.fields if self._address_of(aligned.columns[0]) is group]
            names = [aligned.name or stems[aligned] for aligned in parts]
            if label := self._label(group, names, is_main=group is main):
                unlabelled = (
                    each for each, name in zip(parts, names, strict=True) if label_of(name) != label_of(label)
                )
                stems |= {each: f"{label}_{_PART_NAMES.get(each.type, each.type)}" for each in unlabelled}
        for aligned in sorted(self.fields, key=lambda aligned: aligned.type == "passthrough"):
            aligned.name = aligned.name or _unused(stems[aligned], [each.name for each in self.fields])
        return {aligned.name: aligned for aligned in sorted(self.fields, key=is_further)}

    def _label(self, group: list[Address], names: list[str], *, is_main: bool) -> str:
        """A word such as billing for all of an address's fields, by which survivorship knows what belongs together."""
        said = Counter("_".join(sorted(label_of(name))) for name in names if label_of(name))
        if len(said) <= 1 == len(self._addresses):
            return ""
        uses = (address.use for address in group if label_of(address.use))
        return said.most_common(1)[0][0] if said else "" if is_main else next(uses, "other")

    def _place_addresses(self, types: Types) -> None:
        own = addresses.addresses_in(types, self.meanings)
        scored = [(addresses.likeness(address, group), address, group) for address in own for group in self._addresses]
        for likeness, address, group in sorted(scored, key=lambda score: -score[0]):
            if likeness > 0 and address in own and all(each.source != address.source for each in group):
                group.append(address)
                own.remove(address)
        self._addresses += [[address] for address in own]

    def _address_of(self, column: Column) -> list[Address] | None:
        return next((group for group in self._addresses if any(column in each.columns for each in group)), None)

    def _affinity(self, column: Column, aligned: Aligned, types: Types) -> float:
        """Positive if the column may join the field, and higher the better it fits."""
        if column_id(column.label) in map(column_id, [aligned.name, *(other.label for other in aligned.columns)]):
            return 10 if column.fill else 0.05
        if aligned.type == "passthrough":
            return 0
        alone = [*types.values()].count(aligned.type) == [each.type for each in self.fields].count(aligned.type) == 1
        likeness = max(self._likeness(column, other, aligned.type, alone=alone) for other in aligned.columns)
        # Of several that fit, the fullest are the main ones.
        return likeness and likeness + column.fill * max(other.fill for other in aligned.columns)

    def _fact(self, column: Column, field_type: FieldType) -> str:
        """Which of the things of its type a column holds, or "" if it does not say."""
        if field_type in ("opt_out", "boolean"):
            return headers.look_up(column.words, _CHANNELS)
        return addresses.use_of(column) if field_type == "phone" else self.meanings[column].partition("/")[2]

    def _likeness(self, column: Column, other: Column, field_type: FieldType, *, alone: bool) -> float:
        meaning, other_meaning = self.meanings[column], self.meanings[other]
        facts = [self._fact(each, field_type) for each in (column, other)]
        same_fact = bool(facts[0]) and facts[0] == facts[1]
        different_facts = all(facts) and not same_fact
        wording = len({*column.words} & {*other.words}) / max(len({*column.words, *other.words}), 1)
        counters = field_type in _BROAD_TYPES and (column.is_counter or other.is_counter)
        overlap = 0 if counters else column.overlap(other)
        score = 0.1 + 2 * same_fact + wording + 2 * overlap
        if field_type in ("email", "phone"):
            # Each system's main address is the same field, although they may hold different ones.
            score += 2.5 * (column.mentions(_SPARES) == other.mentions(_SPARES))
        if field_type not in _BROAD_TYPES:
            # A birthplace is not a home town, nor an opt-out from calls one from emails.
            is_special = field_type in ("city", "opt_out", "boolean") and any(facts) and not same_fact
            is_other = field_type in ("date", "phone") and different_facts and overlap < 0.3
            return 0 if is_special or is_other else score
        declared = column in self.declared and other in self.declared
        if field_type == "identifier":
            alike = column.shape == other.shape and not (counters or different_facts)
            named = any(role_of(each) == "identifier" for each in (meaning, other_meaning))
            return score if same_fact or overlap >= 0.05 or (declared and alike and (alone or named)) else 0
        shares_values = overlap >= 0.5 and field_type != "number" and not different_facts
        if column.examples and other.examples and values.holds_numbers(column) != values.holds_numbers(other):
            # One system's code for an industry never equals another's word for it.
            return 0
        same_fact |= {*column.words} ^ {*other.words} == {"name"}
        return score if same_fact or shares_values or (declared and alone and not different_facts) else 0


def _stem(aligned: Aligned) -> str:
    """A header in snake case. Accents are dropped, but other scripts stay readable to those who wrote them."""

    def obscurity(column: Column) -> tuple[bool, ...]:
        # A field with every system's Phone in it is not the mobile phone because one system calls it that.
        is_narrower = aligned.type == "phone" and bool(addresses.use_of(column))
        return headers.is_abbreviated(column.label), any(map(str.isdigit, column.label)), is_narrower

    column = min(aligned.columns, key=obscurity)
    spelt = " ".join(column.words) if headers.is_abbreviated(column.label) else column.label.removesuffix("__c")
    spaced = headers.split_camel_case(spelt)
    is_latin = all("LATIN" in unicodedata.name(letter, "") for letter in spaced if letter.isalpha())
    stem = "_".join(re.findall(r"[^\W_]+", fold(spaced) if is_latin else spaced.lower()))[:_LONGEST_NAME].rstrip("_")
    if not stem[:1].isalpha():
        stem = f"column_{stem}".rstrip("_")
    return f"original_{stem}" if stem in RESERVED_NAMES or stem.endswith("_entity_id") else stem


def _unused(stem: str, taken: Collection[str]) -> str:
    used = {name.casefold() for name in taken}
    numbered = (f"{stem}_{number}" for number in range(2, len(used) + 2))
    return next(name for name in (stem, *numbered) if name.casefold() not in used)
