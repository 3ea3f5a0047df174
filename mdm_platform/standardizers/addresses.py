"""Address lines and house numbers."""

import re
from dataclasses import replace

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import any_of, extract, has_phrase, translated, without
from mdm_platform.standardizers.folding import UNSPACED, fold, phrase, words
from mdm_platform.standardizers.vocabulary import spellings, terms

STREET_TYPES = spellings("addresses", "street_types")

_LEADING_TYPES = spellings("addresses", "leading_street_types")
_DIRECTIONS = spellings("addresses", "directions")
_UNITS = spellings("addresses", "units")
_JOINERS = terms("addresses", "joiners")
_SPELLINGS = _LEADING_TYPES | STREET_TYPES | _DIRECTIONS | _UNITS | spellings("addresses", "words")
_NO_ADDRESS = placeholders.IN_DETAILS | terms("addresses", "placeholders")

_UNSPACED = re.compile(f"[{UNSPACED}]")
_HAN_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
_HAN_NUMBER = re.compile("[〇一二三四五六七八九十]+")
_LINE_BREAK = re.compile(r"[,;\n]")
_BOX = re.compile(r"\b(?:p\.? ?o\.? ?box|post office box|postfach|postbus|pob|box)\b[ .#]*(?=[0-9])")
_COMPOUND_STREET = re.compile(r"(?<=[a-z]{3})(?:strasse|straat|str)\b")
_UNIT_SLASH_NUMBER = re.compile(r"^ *([0-9]+[a-z]?)/(?=[0-9]+[a-z]? +[a-z])")
_NUMBER = re.compile(r"[0-9]+[a-z]?")
_UNIT_NAME = re.compile(r"[a-z]|[a-z]{0,2}[0-9][a-z0-9]*")
_ORDINAL = re.compile(r"([0-9]+)(?:st|nd|rd|th)")
_POSTCODE = re.compile(
    r"\b(?:([0-9]{5})(?:-[0-9]{4})?|([a-z]{1,2}[0-9][a-z0-9]? ?[0-9][a-z]{2}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]))\b"
)


def clean_address(value: str, _: str) -> Cleaned:
    if phrase(value) in _NO_ADDRESS:
        return None
    if _UNSPACED.search(value):
        # These name districts and blocks, not a street and a house.
        clean = phrase(_HAN_NUMBER.sub(_in_digits, value))
        return {"clean": clean, "valid": True, "street": clean}
    lines = _lines(value)
    clean = " ".join(word for line in lines for word in line)
    unit = _take_unit(lines)
    number, street = _number_and_street([line for line in lines if line])
    parts = {"number": number, "street": street, "unit": unit, "postcode": _postcode(fold(value), number, unit)}
    return {"clean": clean, "valid": street is not None, **parts}


def _in_digits(number: re.Match[str]) -> str:
    """二十一 and 二一 are both 21."""
    tens, ten, units = number[0].translate(_HAN_DIGITS).partition("十")
    return f" {tens or 1}{units or 0} " if ten else f" {tens} "


def _lines(value: str) -> list[list[str]]:
    folded = _BOX.sub(" pobox ", fold(value))
    folded = _UNIT_SLASH_NUMBER.sub(r"unit \1, ", _COMPOUND_STREET.sub(" st", folded))
    lines = [
        [_SPELLINGS.get(word, word) for word in words(line)]
        for line in _LINE_BREAK.split(folded.replace("#", " unit "))
    ]
    # "Apt #4" says it twice.
    return [[word for at, word in enumerate(line) if line[at : at + 2] != ["unit", "unit"]] for line in lines]


def _take_unit(lines: list[list[str]]) -> str | None:
    found: dict[str, str] = {}
    for line in lines:
        for at in reversed(range(len(line))):
            if at >= len(line) or line[at] not in _UNITS:
                continue
            if line[at] == "fl" and at and (floor := _ORDINAL.fullmatch(line[at - 1])):
                found["fl"] = floor[1]
                del line[at - 1 : at + 1]
            elif at + 1 < len(line) and _UNIT_NAME.fullmatch(line[at + 1]):
                if line[at] == "fl" and len(line[at + 1]) > 3:
                    continue  # Florida and a ZIP code
                end = at + 3 if len(line) == at + 3 and len(line[-1]) == 1 else at + 2
                found[line[at]] = "".join(line[at + 1 : end])
                del line[at:end]
    return found.get("unit") or found.get("fl") or found.get("bldg")


def _number_and_street(lines: list[list[str]]) -> tuple[str | None, str | None]:
    if not lines:
        return None, None
    at = next((at for at, line in enumerate(lines[:3]) if _is_street_line(line)), 0)
    line = lines[at]
    if len(lines) > at + 1 and (_is_lone_number(line) or _is_lone_number(lines[at + 1])):
        line = line + lines[at + 1]  # "12, rue Haute" and "Via Roma, 12"
    if "pobox" in line[:-1]:
        return line[line.index("pobox") + 1], "pobox"
    if _NUMBER.fullmatch(line[0]):
        number, name = line[0], line[1:]
        while len(name) > 2 and name[0].isdigit() and name[1] not in STREET_TYPES:
            name = name[1:]  # the end of a range, or a fraction
        if len(name) > 2 and name[0] in ("a", "b", "c", "d", "bis") and name[1] not in STREET_TYPES:
            number, name = number + name[0], name[1:]
        return number.lstrip("0") or None, _street_name(name)
    end = next((at for at, word in enumerate(line) if _NUMBER.fullmatch(word)), None)
    if end is None:
        return None, _street_name(line)
    letter = line[-1] if len(line) == end + 2 and len(line[-1]) == 1 and line[-1].isalpha() else ""
    return line[end] + letter, _street_name(line[:end])


def _is_lone_number(line: list[str]) -> bool:
    return len(line) == 1 and len(line[0]) < 5 and _NUMBER.fullmatch(line[0]) is not None


def _is_street_line(line: list[str]) -> bool:
    return line[0] in _LEADING_TYPES or any(word in STREET_TYPES or _NUMBER.fullmatch(word) for word in line)


def _street_name(name: list[str]) -> str | None:
    # In "North Avenue" the direction is the name.
    if len(name) > 1 and name[0] in _DIRECTIONS and (name[1] not in STREET_TYPES or _has_type(name[2:])):
        name = name[1:]
    if len(name) > 1 and name[0] in _LEADING_TYPES and not _has_type(name[1:]):
        name = name[1:]
        while len(name) > 1 and name[0] in _JOINERS:
            name = name[1:]
    name = name[: next((at for at in range(1, len(name)) if name[at] in STREET_TYPES), len(name))]
    if len(name) > 1 and name[-1] in _DIRECTIONS:
        name = name[:-1]
    return " ".join(ordinal[1] if (ordinal := _ORDINAL.fullmatch(word)) else word for word in name) or None


def _has_type(name: list[str]) -> bool:
    return any(word in STREET_TYPES for word in name)


def _postcode(folded: str, *taken: str | None) -> str | None:
    codes = [(code[1] or code[2]).replace(" ", "") for code in _POSTCODE.finditer(folded) if code.start()]
    return next((code for code in reversed(codes) if code not in taken), None)


def _shortcut(_: str) -> Shortcut:
    types = {word: usual for word, usual in STREET_TYPES.items() if word != "saint"}
    units = any_of(word for word, usual in _UNITS.items() if usual == "unit")
    unit = rf",? (?:(?:{units})\.? |#)[0-9]{{1,4}}[a-z]?"
    direction = any_of(_DIRECTIONS)
    return Shortcut(
        shape=rf"(?i:[1-9][0-9]{{0,4}} (?:[nsew]\.? )?(?:[a-z]{{3,}} ){{1,3}}(?:{any_of(types)})\.?(?:{unit})?)",
        steps=(
            {"written": "replace(lower(value), '.', '')"},
            {"line": without("written", f"{unit}$"), "number": "split_part(written, ' ', 1)"},
            {"unit": f"case when line <> written then {extract('written', '([0-9]+[a-z]?)$')} end"},
            {"middle": extract("line", "^[0-9]+ (.*) "), "kind": "split_part(line, ' ', -1)"},
            {"street": without("middle", f"^(?:{direction}) ")},
            {"direction": "case when street <> middle then substr(middle, 1, length(middle) - length(street) - 1) end"},
            {
                "clean": f"""number || ' ' || coalesce({translated("direction", _DIRECTIONS)} || ' ', '') || street
                    || ' ' || {translated("kind", types)} || coalesce(' unit ' || unit, '')"""
            },
        ),
        unless=f"""{has_phrase("street", {*_SPELLINGS, "pobox"})}
            or regexp_matches(street, '(?:str|straat|strasse)(?: |$)') or regexp_matches(value, '[^ -~]')""",
    )


def clean_house_number(value: str, _: str) -> Cleaned:
    found = words(value.strip().removesuffix(".0"))
    if " ".join(found) in placeholders.IN_DETAILS or found == ["s", "n"]:
        return None
    # 1-3 is not 13.
    clean = re.sub(r"-(?![0-9])|(?<![0-9])-", "", "-".join(found)).lstrip("0")
    return {"clean": clean, "valid": clean[0].isdigit()} if clean else None


def _is_address(value: str) -> bool:
    found = words(value)
    return len(found) >= 3 and found[0][0].isdigit() and _has_type(found[2:6])


STREET = Standardizer(
    clean_address, _shortcut, dict.fromkeys(("number", "street", "unit", "postcode"), "text"), part_of="address"
)
ADDRESS = replace(STREET, recognition=Recognition(evident=_is_address, evident_share=0.5))
HOUSE_NUMBER = Standardizer(
    clean_house_number,
    recognition=Recognition(plausible=lambda value: len(value) <= 10 and any(map(str.isdigit, value))),
    part_of="address",
)
