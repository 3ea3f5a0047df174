"""Towns, regions, countries and postcodes."""

import re

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import matches
from mdm_platform.standardizers.folding import phrase, words
from mdm_platform.standardizers.vocabulary import spellings

COUNTRIES = spellings("places", "countries")
REGIONS = spellings("places", "regions")

_TOWN_WORDS = spellings("addresses", "town_words")
# NA is Namibia, Naples and North America.
_NO_PLACE = placeholders.IN_TEXT - {"na"}
_ZIP_PLUS_FOUR = re.compile(r"([0-9]{3,5})-[0-9]{4}")
_STORED_AS_NUMBER = re.compile(r"([0-9]+)\.0+")
_UNMISTAKABLE_POSTCODE = re.compile(r"(?i)[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d|\d{5}-\d{4}")
_FILLER_POSTCODE = re.compile("0+|9{5,}|x+")


def clean_city(value: str, _: str) -> Cleaned:
    if phrase(value) in placeholders.IN_TEXT:
        return None
    return {"clean": " ".join(_TOWN_WORDS.get(word, word) for word in words(value)), "valid": True}


def clean_region(value: str, _: str) -> Cleaned:
    name = phrase(value)
    return None if name in _NO_PLACE else {"clean": REGIONS.get(name, name), "valid": True}


def clean_country(value: str, _: str) -> Cleaned:
    name = phrase(value.replace("&", " and ")).removeprefix("the ")
    if name in _NO_PLACE:
        return None
    # Territories that the list lacks still have two-letter codes.
    return {"clean": COUNTRIES.get(name, name), "valid": name in COUNTRIES or (len(name) == 2 and name.isalpha())}


def clean_postcode(value: str, width: str) -> Cleaned:
    """`width` is the usual number of digits, to which a code that lost its leading zeros is padded."""
    if phrase(value) in placeholders.IN_DETAILS:
        return None
    value = value.strip()
    code = "".join(words(number[1] if (number := _STORED_AS_NUMBER.fullmatch(value)) else value))
    if (zip_code := _ZIP_PLUS_FOUR.fullmatch(value)) and (width == "5" or len(zip_code[1]) == 5):
        code = zip_code[1]
    elif width == "5" and code.isdigit() and len(code) == 9:
        code = code[:5]
    if _FILLER_POSTCODE.fullmatch(code):
        return None
    if width and code.isdigit() and len(code) >= max(3, int(width) - 2):
        code = code.zfill(int(width))
    return {"clean": code, "valid": 3 <= len(code) <= 10 and not code.isalpha()}


def _postcode_shortcut(width: str) -> Shortcut:
    digits = f"[0-9]{{{width or 5}}}"
    return Shortcut(
        shape=f"{digits}|[A-Za-z]{{1,2}}[0-9][A-Za-z0-9]? ?[0-9][A-Za-z]{{2}}",
        steps=({"clean": "replace(lower(value), ' ', '')"},),
        unless=matches("clean", _FILLER_POSTCODE.pattern),
    )


CITY = Standardizer(clean_city, part_of="address")
REGION = Standardizer(clean_region, part_of="address")
COUNTRY = Standardizer(clean_country, format="case when {valid} then upper({clean}) end", part_of="address")
POSTCODE = Standardizer(
    clean_postcode,
    _postcode_shortcut,
    convention="postcode_width",
    recognition=Recognition(
        plausible=lambda value: len(value) <= 10 and any(map(str.isdigit, value)),
        evident=_UNMISTAKABLE_POSTCODE.fullmatch,
        evident_share=0.6,
    ),
    part_of="address",
)
