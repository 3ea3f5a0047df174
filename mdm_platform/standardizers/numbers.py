"""Numbers and coordinates, as plain decimal text."""

import re
from decimal import Decimal
from functools import partial

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import without
from mdm_platform.standardizers.folding import fold, phrase

_LONGEST = 60
_SCALES = {"k": 3, "thousand": 3, "million": 6, "mn": 6, "mio": 6, "billion": 9, "bn": 9}
# After a currency sign these letters are a scale. Elsewhere they could be metres or bytes.
_MONEY_SCALES = _SCALES | {"m": 6, "b": 9}
_AMOUNT = re.compile(r"([^0-9]*?)([.,]?[0-9](?:[0-9., ]*[0-9])?)(e[+-]?[0-9]{1,2})?([^0-9]*)")
_GROUPED = re.compile(r"[0-9]*|[0-9]{1,3}(?:[., ][0-9]{2,3})*[., ][0-9]{3}")
_ANGLE = re.compile(r"[0-9]{1,3}(?:\.[0-9]+)?")


def clean_number(value: str, mark: str) -> Cleaned:
    """`mark` is the column's decimal mark. Currencies and units are dropped, not converted."""
    if phrase(value) in placeholders.IN_TEXT:
        return None
    if len(value) > _LONGEST or not (amount := _AMOUNT.fullmatch(fold(value).strip())):
        return UNREADABLE
    before, digits, exponent, after = amount.groups("")
    if before[-1:].isalpha() and digits[0] == ".":
        digits = digits[1:]  # Rs.500
    whole, _, fraction = digits.partition(mark or ".")
    if not _GROUPED.fullmatch(whole) or not (fraction or "0").isdigit():
        return UNREADABLE
    number = Decimal(f"{re.sub('[., ]', '', whole) or 0}.{fraction or 0}{exponent}")
    scales = _MONEY_SCALES if re.search("[$€£¥]", value) else _SCALES
    scale = scales.get(phrase(after).partition(" ")[0], 0)
    negative = "-" in before or after.strip() == "-" or ("(" in before and ")" in after)
    return {"clean": _plain(number.scaleb(scale) if scale else number, negative), "valid": True}


def _plain(number: Decimal, negative: bool) -> str:
    written = f"{number:f}"
    written = written.rstrip("0").rstrip(".") if "." in written else written
    return f"-{written}" if negative and number else written


def clean_coordinate(limit: int, value: str, _: str) -> Cleaned:
    """Decimal degrees with either mark, or degrees, minutes and seconds."""
    if phrase(value) in placeholders.IN_TEXT:
        return None
    written = value.replace(",", ".").replace("−", "-").strip().lower()
    if re.fullmatch(r"-?[0-9](?:\.[0-9]+)?e-[0-9]{1,2}", written):
        return {"clean": _plain(abs(Decimal(written)), written[0] == "-"), "valid": True}
    angles = _ANGLE.findall(written)
    if len(value) > _LONGEST or not 1 <= len(angles) <= 3 or re.search("[0-9]{4}", written.partition(".")[0]):
        return UNREADABLE
    if re.search(r"[^\snsew°º'\"′″:+-]", _ANGLE.sub("", written)):
        return UNREADABLE
    degrees = sum((Decimal(angle) / 60**place for place, angle in enumerate(angles[1:], 1)), Decimal(0))
    degrees = Decimal(angles[0]) + round(degrees, 7)
    negative = written[0] in "-sw" or written[-1] in "sw"
    return {"clean": _plain(degrees, negative), "valid": True} if degrees <= limit else UNREADABLE


def _decimal_shortcut(mark: str, unless: str = "false") -> Shortcut:
    written = "replace(value, ',', '.')"
    trimmed = f"case when written like '%.%' then {without('written', '[.]?0*$')} else written end"
    return Shortcut(
        shape=f"-?(?:0|[1-9][0-9]{{0,17}})(?:[{mark or '.'}][0-9]{{1,18}})?",
        steps=({"written": written}, {"clean": trimmed}),
        unless=f"clean = '-0' or {unless}",
    )


def _coordinate_shortcut(limit: int, _: str) -> Shortcut:
    return _decimal_shortcut(".,", unless=f"abs(try_cast(clean as double)) >= {limit}")


def is_number(value: str) -> bool:
    """Whether it is a number with at most a short unit, or a placeholder, with either decimal mark."""
    lettered = len(re.findall(r"[^\W\d]", value)) > 3
    return not lettered and any(clean_number(value, mark) != UNREADABLE for mark in ".,")


def _coordinate(limit: int) -> Standardizer:
    return Standardizer(
        partial(clean_coordinate, limit),
        partial(_coordinate_shortcut, limit),
        recognition=Recognition(plausible=lambda value: clean_coordinate(limit, value, "") != UNREADABLE),
        format="{clean}",
        sql_type="double",
        part_of="position",
    )


NUMBER = Standardizer(
    clean_number,
    _decimal_shortcut,
    convention="decimal_mark",
    recognition=Recognition(plausible=is_number),
    format="{clean}",
    sql_type="double",
    compared_as="number",
)
LATITUDE = _coordinate(90)
LONGITUDE = _coordinate(180)
