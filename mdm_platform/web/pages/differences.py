"""Sets two records side by side, with what differs marked."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from mdm_platform.config.entities import EntityType
from mdm_platform.web.background import Row
from mdm_platform.web.captions import name_fields

#: Pieces of a value, each with whether it differs.
Spans = list[tuple[str, bool]]

#: Longer values are compared by word, because comparing by letter is quadratic.
_SHORT = 200
_MOST_WORDS = 2000
#: Below this share in common, the few letters that two values share are chance.
_ALIKE = 0.6


@dataclass(frozen=True)
class Line:
    field: str
    left: Spans
    right: Spans


def side_by_side(entity: EntityType, left: Row, right: Row) -> list[Line]:
    """Takes standardized records. A person's name is one line, however each source divides it."""
    lines, named = [], [name_fields(entity, row) if entity.kind == "person" else [] for row in (left, right)]
    if any(named):
        names = [" ".join(row[field] for field in fields) for row, fields in zip((left, right), named, strict=True)]
        lines.append(Line("name", *mark(*names)))
    for field in entity.fields:
        a, b = ("" if field in used else row[field] or "" for row, used in zip((left, right), named, strict=True))
        cleaned = left.get(f"{field}__clean")
        is_same = cleaned and cleaned == right[f"{field}__clean"] and entity.fields[field].type in ("phone", "date")
        if a or b:
            lines.append(Line(field, [(a, False)], [(b, False)]) if is_same else Line(field, *mark(a, b)))
    return lines


def mark(left: str, right: str) -> tuple[Spans, Spans]:
    """Case, punctuation, word order and a missing value are no difference."""
    if not left or not right or _words(left) == _words(right):
        return [(left, False)], [(right, False)]
    if max(len(left), len(right)) <= _SHORT:
        by_letter = SequenceMatcher(None, _folded(list(left)), _folded(list(right)), autojunk=False)
        if by_letter.ratio() >= _ALIKE:
            return _spans(by_letter, list(left), list(right))
    a, b = (re.split(r"(\W+)", value, maxsplit=_MOST_WORDS) for value in (left, right))
    return _spans(SequenceMatcher(None, _folded(a), _folded(b)), a, b)


def _spans(matcher: SequenceMatcher[str], left: list[str], right: list[str]) -> tuple[Spans, Spans]:
    sides: tuple[Spans, Spans] = [], []
    for operation, a, a_end, b, b_end in matcher.get_opcodes():
        for spans, piece in zip(sides, ("".join(left[a:a_end]), "".join(right[b:b_end])), strict=True):
            if piece:
                spans.append((piece, operation != "equal" and bool(_words(piece))))
    return sides


def _folded(pieces: list[str]) -> list[str]:
    return [piece.casefold() for piece in pieces]


def _words(value: str) -> list[str]:
    return sorted(re.findall(r"\w+", value.casefold()))
