"""The words of many pairs of names, as flat arrays, and what kind of word each is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mdm_platform.standardizers.titles import BASE_UNITS
from mdm_platform.standardizers.vocabulary import meanings, terms

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

#: A plain word; a number or a single letter, which counts things off; a number with its unit; a model number.
PLAIN, LABEL, QUANTITY, CODE = range(4)

_NUMERALS = meanings("words", "numerals")
_SPELT, _DIGITS = pa.array(list(_NUMERALS)), pa.array(list(_NUMERALS.values()))
_RELATIONS = pa.array(sorted(terms("words", "relations") | terms("words", "hosts")))
_UNITS = pa.array([*BASE_UNITS, "x"])

_NUMBER = r"^(?:v|no|nr)?0*([0-9]{1,4}(?:\.[0-9]*[1-9])?)(?:\.?0+)??(?:\.0+|st|nd|rd|th)?$"
_WITH_UNIT = r"^[0-9]+(?:\.[0-9]+)?([a-z]+)$"
_CODE = r"^(?:[a-z0-9.]{5,}|[a-z].{3}|.{3}[a-z]|.[a-z].{2}|.{2}[a-z].)$"


@dataclass(frozen=True)
class Words:
    """One element for each word. The left names' words come first, each name's in order."""

    names: Integers
    """Twice the pair's number, plus 1 on the right. So `names ^ 1` is the other name of the pair."""
    spellings: pa.Array
    meanings: Integers
    """Equal for words that say the same, such as II and 2nd."""
    kinds: Integers
    units: Integers
    """Equal for quantities of one unit, and for model numbers with one pattern of letters and digits."""
    is_relation: Flags

    @classmethod
    def of(cls, left: pa.Array, right: pa.Array) -> Self:
        sides = (left, right)
        names = [2 * np.asarray(pc.list_parent_indices(words)) + side for side, words in enumerate(sides)]
        spellings = pa.concat_arrays([words.flatten().cast(pa.string()) for words in sides])
        encoded = spellings.dictionary_encode()
        distinct, each = encoded.dictionary, np.asarray(encoded.indices)
        said = pc.coalesce(
            _DIGITS.take(pc.index_in(distinct, _SPELT)), pc.replace_substring_regex(distinct, _NUMBER, r"\1")
        )
        units = pc.index_in(pc.replace_substring_regex(said, _WITH_UNIT, r"\1"), _UNITS)
        counted = has(said, "[0-9]")
        kinds = np.select(
            [counted & as_flags(units.is_valid()), counted & has(said, _CODE), counted | has(said, "^.$")],
            [QUANTITY, CODE, LABEL],
            PLAIN,
        )
        patterns = pc.replace_substring_regex(pc.replace_substring_regex(said, "[a-z]+", "a"), "[0-9]", "9")
        return cls(
            np.concatenate(names).astype(np.int64),
            spellings,
            numbered(said)[each],
            kinds[each],
            np.where(kinds == CODE, len(_UNITS) + numbered(patterns), np.asarray(units.fill_null(0)))[each],
            as_flags(pc.is_in(distinct, _RELATIONS))[each],
        )


def numbered(texts: pa.Array) -> Integers:
    """Equal texts get equal numbers."""
    return np.asarray(texts.dictionary_encode().indices, np.int64)


def has(texts: pa.Array, pattern: str) -> Flags:
    return as_flags(pc.match_substring_regex(texts, pattern))


def as_flags(flags: pa.Array) -> Flags:
    return np.asarray(flags.to_numpy(zero_copy_only=False), np.bool_)


def keyed(names: Integers, values: Integers) -> Integers:
    """One number for a value within a name."""
    return (names << 32) | values


def among(sought: Integers, held: Integers) -> Flags:
    """As `np.isin`, but many times faster on keys, which come nearly in order."""
    held = np.sort(held, kind="stable")
    return np.asarray(np.append(held, -1)[np.searchsorted(held, sought)] == sought)
