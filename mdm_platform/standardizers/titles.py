"""Titles of products. Their `words` spell each quantity in one way, so that 1,5 l and 1500ml are one word."""

import re
from dataclasses import replace
from decimal import Decimal

from mdm_platform.standardizers.base import LASTING, Cleaned
from mdm_platform.standardizers.expressions import any_of
from mdm_platform.standardizers.folding import fold
from mdm_platform.standardizers.text import TEXT, TOKEN, clean_text
from mdm_platform.standardizers.vocabulary import meanings, tables

BASE_UNITS = tables("units")

_UNITS = {
    spelling: (base, Decimal(multiple)) for base in BASE_UNITS for spelling, multiple in meanings("units", base).items()
}
_QUANTITY = re.compile(rf"(?<![a-z0-9.])([0-9]{{1,6}}(?:\.[0-9]{{1,4}})?)[ /-]?({any_of(_UNITS)})\b(?![-.]?[0-9]| 1\b)")
_FRACTION = re.compile(r"(?<![\w./])(?:([0-9]{1,2})[ -])?([1-9]|1[135])/(2|4|8|16)(?![0-9./])")
_RESPELLINGS = [
    (re.compile(r"(?<=[0-9]),(?=[0-9]{3}\b)"), ""),
    (re.compile(r"(?<=[0-9]),(?=[0-9]{1,2}(?![0-9]))"), "."),
    (re.compile(r"(?<=\b[1-9])\.(?=[0-9]{3} ?(?:ml|g|mm)\b)"), ""),
    (re.compile(r'(?<=[0-9])"'), "in "),
    (re.compile(r"\b(?:pack|box|set|case|bag) of ([0-9]+)\b"), r"\1pk"),
    # A span of years is no model number.
    (re.compile(r"\b((?:19|20)[0-9]{2})[-/](?=(?:19|20)[0-9]{2}\b)"), r"\1 "),
    (re.compile(r"\b(x+)[- ]?([ls])(?:arge|mall)\b"), r"\1\2"),
    # 2x8GB, and 2 x 8 GB
    (re.compile(r"\b([0-9]{1,3}) ?x ?(?=[0-9])"), r"\1x "),
    # A plus sign tells the S21+ from the S21.
    (re.compile(r"(?<=[a-z0-9])\+(?![a-z0-9+])"), " plus"),
]
_LONGEST = 300


def clean_title(value: str, convention: str) -> Cleaned:
    if not (cleaned := clean_text(value, convention)):
        return None
    title = fold(value[:_LONGEST])
    title = _FRACTION.sub(_as_decimal, title)
    for pattern, replacement in _RESPELLINGS:
        title = pattern.sub(replacement, title)
    found = TOKEN.findall(_QUANTITY.sub(_in_base_unit, title))
    return {**cleaned, "words": " ".join(found).replace("-", "").replace("/", "") or None}


def _as_decimal(fraction: re.Match[str]) -> str:
    whole, above, below = (int(number or 0) for number in fraction.groups())
    return f"{whole + above / below:g}" if above < below else fraction[0]


def _in_base_unit(quantity: re.Match[str]) -> str:
    base, multiple = _UNITS[quantity[2]]
    return f" {(Decimal(quantity[1]) * multiple).normalize():f}{base} "


TITLE = replace(TEXT, clean=clean_title, shortcut=None, parts={"words": "text"}, survivorship=LASTING)
