"""Identifiers, and the schemes that python-stdnum knows them by."""

import re
from typing import Any

from stdnum import ean, isbn, lei, vatin
from stdnum.exceptions import InvalidChecksum, ValidationError

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import LASTING, UNREADABLE, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import among, matches, without
from mdm_platform.standardizers.folding import words
from mdm_platform.standardizers.vocabulary import terms

# Fillers are also written after a country's code, as DE999999999.
_FILLER = re.compile(f"{placeholders.FILLER_DIGITS}|x+|[a-z]{{2}}(?:0{{8,}}|1{{8,}}|9{{8,}}|1234567890?)")
_NO_IDENTIFIER = frozenset(
    entry.replace(" ", "") for entry in placeholders.IN_DETAILS | terms("identifiers", "generic")
)

# A spreadsheet has rounded these digits away (1.23457E+15), so that different identifiers look alike.
_ROUNDED = re.compile(r"[0-9][.,][0-9]+[eE]\+[0-9]+")

_VAT = re.compile("[a-z]{2}[a-z0-9]{8,15}")
_GTIN = re.compile("[0-9]{8}|[0-9]{12,14}")
_ISBN_10 = re.compile("[0-9]{9}[0-9x]")
_LEI = re.compile("[a-z0-9]{18}[0-9]{2}")
# Nobody types a long run of letters in both cases. A program made it, and to that program the case matters.
_GENERATED = re.compile("(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9_-]{11,}")
_CASE_CHECKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"


def clean_identifier(value: str, _: str) -> Cleaned:
    """`number` is the form in which all the spellings of its `scheme` are equal."""
    if _ROUNDED.fullmatch(value.strip()):
        return UNREADABLE
    clean = "".join(words(value))
    if clean in _NO_IDENTIFIER or _FILLER.fullmatch(clean):
        return None
    return {"clean": clean, "valid": True, **(_in_scheme(clean) or _with_case(value.strip()))}


def _in_scheme(clean: str) -> dict[str, Any]:
    if _GTIN.fullmatch(clean) and ean.is_valid(clean):
        return {"scheme": "gtin", "number": clean}
    if _ISBN_10.fullmatch(clean) and isbn.is_valid(clean):
        return {"scheme": "gtin", "number": isbn.to_isbn13(clean)}
    if _LEI.fullmatch(clean) and lei.is_valid(clean):
        return {"scheme": "lei", "number": clean}
    if _VAT.fullmatch(clean) and _is_shaped_like_vat(clean):
        return {"scheme": f"vat {clean[:2]}", "number": clean[2:]}
    return {}


def _is_shaped_like_vat(clean: str) -> bool:
    """A wrong check digit makes a mistyped VAT number, and not some other kind of number."""
    try:
        vatin.validate(clean)
    except ValidationError as error:
        return isinstance(error, InvalidChecksum)
    return True


def _with_case(value: str) -> dict[str, Any]:
    """Salesforce's long IDs add three characters, which only spell out the case of the first fifteen."""
    if not _GENERATED.fullmatch(value):
        return {}
    fives = (value[start : start + 5] for start in (0, 5, 10))
    check = "".join(_CASE_CHECKS[sum(letter.isupper() << at for at, letter in enumerate(five))] for five in fives)
    cased = value[:15] if value[15:] == check else value
    return {"number": "".join(words(cased)), "cased": cased}


def identifier_sql(value: str) -> str:
    """The clean form of an identifier written in ASCII, or null. Other scripts need Python, and give null."""
    clean = without(f"lower({value})", "[^a-z0-9]")
    unusable = f"not {matches(value, '[ -~]*')} or {matches(f'trim({value})', _ROUNDED.pattern)}"
    missing = f"{among(clean, _NO_IDENTIFIER)} or {matches(clean, _FILLER.pattern)}"
    return f"case when {unusable} or {missing} then null else {clean} end"


def _shortcut(_: str) -> Shortcut:
    in_scheme = matches("clean", "|".join(shape.pattern for shape in (_VAT, _GTIN, _ISBN_10, _LEI)))
    both_cases = "value <> lower(value) and value <> upper(value)"
    return Shortcut(
        "[ -~]+", ({"clean": identifier_sql("value")},), unless=f"clean is null or {in_scheme} or {both_cases}"
    )


IDENTIFIER = Standardizer(
    clean_identifier,
    _shortcut,
    dict.fromkeys(("scheme", "number", "cased"), "text"),
    recognition=Recognition(plausible=lambda value: len(words(value)) <= 6),
    compared_as="identifier",
    blocks=True,
    survivorship=LASTING,
)
