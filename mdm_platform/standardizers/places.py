"""Towns, regions, countries and postcodes."""

import re
from collections import defaultdict
from functools import cache

from mdm_platform.engines.sql import text
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.conventions import ROW_COUNTRIES
from mdm_platform.standardizers.expressions import matches
from mdm_platform.standardizers.folding import phrase, words
from mdm_platform.standardizers.vocabulary import meanings, spellings, terms

COUNTRIES = spellings("places", "countries")
REGIONS = spellings("places", "regions")

_ISO_CODES = {code.lower() for code in ROW_COUNTRIES} | set(COUNTRIES.values()) | terms("conventions", "unpeopled")
_POSTCODE_WIDTHS = meanings("conventions", "postcode_widths")
_TOWN_WORDS = spellings("addresses", "town_words")
# NA is Namibia, Naples and North America.
_NO_PLACE = placeholders.IN_TEXT - {"na"}
_ZIP_PLUS_FOUR = re.compile(r"([0-9]{3,5})-[0-9]{4}")
_STORED_AS_NUMBER = re.compile(r"([0-9]+)\.0+")
_UNMISTAKABLE_POSTCODE = re.compile(r"(?i)[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d|\d{5}-\d{4}")
_FILLER_POSTCODE = re.compile("0+|9{5,}|x+")
#: The pattern of a whole postcode, and how its two halves are joined. Those with letters are known in any country.
_LETTERED_LAYOUTS = [("([a-z]{1,2}[0-9][a-z0-9]?)([0-9][a-z]{2})", " "), ("([a-z][0-9][a-z])([0-9][a-z][0-9])", " ")]
_LAYOUTS = {
    "BR": ("([0-9]{5})([0-9]{3})", "-"),
    "IE": ("([a-z][0-9][0-9w])([a-z0-9]{4})", " "),
    "JP": ("([0-9]{3})([0-9]{4})", "-"),
    "NL": ("([0-9]{4})([a-z]{2})", " "),
    "PL": ("([0-9]{2})([0-9]{3})", "-"),
    "PT": ("([0-9]{4})([0-9]{3})", "-"),
    **dict.fromkeys(("CZ", "GR", "SE", "SK"), ("([0-9]{3})([0-9]{2})", " ")),
}


def clean_city(value: str, _: str) -> Cleaned:
    if phrase(value) in placeholders.IN_TEXT:
        return None
    return {"clean": " ".join(_TOWN_WORDS.get(word, word) for word in words(value)), "valid": True}


def clean_region(value: str, _: str) -> Cleaned:
    name = phrase(value)
    return None if name in _NO_PLACE else {"clean": REGIONS.get(name, name), "valid": True}


def clean_country(value: str, _: str) -> Cleaned:
    name = _country_name(value)
    if name in _NO_PLACE:
        return None
    code = COUNTRIES.get(name) or (name if len(name) <= 2 and value.isascii() else _names_abroad().get(name, name))
    return {"clean": code, "valid": code in _ISO_CODES}


def _country_name(value: str) -> str:
    return phrase(value.replace("&", " and ")).removeprefix("the ")


@cache
def _names_abroad() -> dict[str, str]:
    """Countries' codes by their names in Unicode's CLDR. It is read only once a name is not in our own list."""
    from babel import Locale

    codes = defaultdict(set)
    for language in terms("conventions", "country_name_languages"):
        for code, name in Locale.parse(language).territories.items():
            if code.lower() in _ISO_CODES:
                codes[_country_name(name)].add(code.lower())
    return {name: found.pop() for name, found in codes.items() if len(found) == 1}


def _postal_plan(convention: str) -> tuple[str, str]:
    """The country, and the number of digits to which a code that lost its leading zeros is padded. Either may be ""."""
    first = convention.partition(" ")[0]
    return ("", first) if first.isdigit() else (first, _POSTCODE_WIDTHS.get(first, ""))


def clean_postcode(value: str, convention: str) -> Cleaned:
    """`convention` begins with a country, or else is the usual number of digits."""
    country, width = _postal_plan(convention)
    if phrase(value) in placeholders.IN_DETAILS:
        return None
    value = value.strip()
    code = "".join(words(number[1] if (number := _STORED_AS_NUMBER.fullmatch(value)) else value))
    if (zip_code := _ZIP_PLUS_FOUR.fullmatch(value)) and (width == "5" or len(zip_code[1]) == 5):
        code = zip_code[1]
    elif width == "5" and code.isdigit() and len(code) == 9:
        code = code[:5]
    if country and (marked := re.fullmatch(f"(?i:{country}|{country[0]})- ?([0-9]{{4,5}})", value)):
        code = marked[1]  # D-10115, CH-8001
    if _FILLER_POSTCODE.fullmatch(code):
        return None
    if width and code.isdigit() and len(code) >= max(3, int(width) - 2):
        code = code.zfill(int(width))
    return {"clean": code, "valid": 3 <= len(code) <= 10 and not code.isalpha(), "printed": _printed(code, country)}


def _layouts(country: str) -> list[tuple[str, str]]:
    return [_LAYOUTS[country], *_LETTERED_LAYOUTS] if country in _LAYOUTS else _LETTERED_LAYOUTS


def _printed(code: str, country: str) -> str | None:
    """The code as its post office writes it, if that has a space or a hyphen."""
    for pattern, joint in _layouts(country):
        if halves := re.fullmatch(pattern, code):
            return joint.join(halves.groups()).upper()
    return None


def _postcode_shortcut(convention: str) -> Shortcut:
    country, width = _postal_plan(convention)
    digits = f"[0-9]{{{width or '4,6'}}}"
    printed = " ".join(
        f"when {matches('clean', pattern)} then upper(regexp_replace(clean, {text(pattern)}, '\\1{joint}\\2'))"
        for pattern, joint in _layouts(country)
    )
    return Shortcut(
        shape=f"{digits}|[A-Za-z]{{1,2}}[0-9][A-Za-z0-9]? ?[0-9][A-Za-z]{{2}}",
        steps=({"clean": "replace(lower(value), ' ', '')"}, {"printed": f"case {printed} end"}),
        unless=matches("clean", _FILLER_POSTCODE.pattern),
    )


CITY = Standardizer(clean_city, part_of="address")
REGION = Standardizer(clean_region, part_of="address")
COUNTRY = Standardizer(clean_country, format="case when {valid} then upper({clean}) end", part_of="address")
POSTCODE = Standardizer(
    clean_postcode,
    _postcode_shortcut,
    {"printed": "text"},
    convention="postal_region",
    recognition=Recognition(
        plausible=lambda value: len(value) <= 10 and any(map(str.isdigit, value)),
        evident=_UNMISTAKABLE_POSTCODE.fullmatch,
        evident_share=0.6,
    ),
    format="case when {valid} then coalesce({printed}, upper({clean})) end",
    part_of="address",
)
