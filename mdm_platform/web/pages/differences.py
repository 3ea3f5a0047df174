"""Sets two records side by side, with what differs marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from mdm_platform.config.entities import EntityType
from mdm_platform.realtime.lookups import Row
from mdm_platform.web.captions import name_fields

#: Pieces of a value, each with whether it differs.
Spans = list[tuple[str, bool]]

#: Comparing takes quadratic time, so it is bounded in letters and in words.
_SHORT = 200
_MOST_WORDS = 2000
#: Below this share in common, the few letters that two values share are chance.
_ALIKE = 0.7


@dataclass(frozen=True)
class Line:
    field: str
    left: Spans
    right: Spans


def side_by_side(entity: EntityType, left: Row, right: Row, equal: set[str]) -> list[Line]:
    """Nothing is marked in the `equal` fields. A person's name is one line, however each source divides it."""
    lines, named = [], [name_fields(entity, row) if entity.kind == "person" else [] for row in (left, right)]
    if any(named):
        names = [" ".join(row[field] for field in fields) for row, fields in zip((left, right), named, strict=True)]
        lines.append(Line("name", *mark(*names)))
    for field in entity.fields:
        a, b = ("" if field in used else row[field] or "" for row, used in zip((left, right), named, strict=True))
        if a or b:
            lines.append(Line(field, [(a, False)], [(b, False)]) if field in equal else Line(field, *mark(a, b)))
    return lines


def mark(left: str, right: str) -> tuple[Spans, Spans]:
    """Case, punctuation, word order and a missing value are no difference."""
    if not left or not right or _words(left) == _words(right):
        return [(left, False)], [(right, False)]
    sides: tuple[Spans, Spans] = [], []
    for is_equal, a, b in _aligned(*(re.split(r"(\W+)", value, maxsplit=_MOST_WORDS) for value in (left, right))):
        for differs, *pieces in [(False, a, b)] if is_equal else _closer_look(a, b):
            for spans, piece in zip(sides, pieces, strict=True):
                spans.append((piece, differs and bool(_words(piece))))
    return sides


def _closer_look(left: str, right: str) -> list[tuple[bool, str, str]]:
    """Where words differ by a slip, only the letters at fault."""
    if max(len(left), len(right)) <= _SHORT and SequenceMatcher(None, left.lower(), right.lower()).ratio() >= _ALIKE:
        return [(not is_equal, a, b) for is_equal, a, b in _aligned(list(left), list(right))]
    return [(True, left, right)]


def _aligned(left: list[str], right: list[str]) -> Iterator[tuple[bool, str, str]]:
    for operation, a, a_end, b, b_end in SequenceMatcher(None, _folded(left), _folded(right)).get_opcodes():
        yield operation == "equal", "".join(left[a:a_end]), "".join(right[b:b_end])


def _folded(pieces: list[str]) -> list[str]:
    return [piece.casefold() for piece in pieces]


def _words(value: str) -> list[str]:
    return sorted(re.findall(r"\w+", value.casefold()))
