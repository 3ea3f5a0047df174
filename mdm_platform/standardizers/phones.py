"""Phone numbers, reduced to their national significant digits.

The country code is left out so that a number compares equal with and without it. A number is valid when
it has a length that its country uses; a local one with no area code is invalid but still comparable.
`prefix` is what stands before those digits in E.164, if the country is known.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import phonenumbers

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.dates import is_full_date
from mdm_platform.standardizers.expressions import among, any_of, extract, matches, without
from mdm_platform.standardizers.folding import fold, phrase

_FEWEST_DIGITS = 5
_MOST_DIGITS = 15
_CODES = frozenset(map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))
#: Mexico dropped the 1 before its mobiles in 2019, and address books still have it.
_FORMER_TRUNKS = {"52": "1"}
#: Prefixes that need only be dropped. For any other, such as Hungary's 06, the number goes to `phonenumbers`.
_PLAIN_PREFIXES = ("", "0", "1")
_FILLER = re.compile(f"{placeholders.FILLER_DIGITS}|[0-9]{{3}}0{{7}}|1231231234")
_EXTENSION = re.compile(r"[ ,;(]{0,3}(?:extension|extn|ext|durchwahl|poste|dw|x|#)[ .:=]{0,3}([0-9]{1,6})\b")
_NUMBER = re.compile(r"(?:\+[ (]?)?[0-9][0-9 ()./-]*")
_TEN_DIGITS = re.compile(r"\b[0-9]{3}[ )./-]{1,2}[0-9]{3}[ .-][0-9]{4}\b")
_STORED_AS_NUMBER = re.compile(r"(\+?[0-9]{7,})\.0")
_ROUNDED = re.compile(r"[0-9][.,][0-9]+e\+?[0-9]+")
_KEYPAD_WORD = re.compile(r"(?:1[ -])?\(?8[0-9]{2}\)?[ -][0-9a-z-]{7,9}")
_WRITTEN_AS_PHONE = re.compile(
    r"(?:\+\d[\d ()./-]{7,18}|(?:1[ -])?\(?\d{3}\)?[ ./-]{1,2}\d{3}[ .-]\d{4}"
    r"|\(?0\d{1,4}\)?[ /-][\d -]{6,12})(?: ?(?:x|ext).*)?"
)


@dataclass(frozen=True)
class _Plan:
    """How a country numbers its phones."""

    code: str
    trunk: str
    """What is dialled before a national number, zeros apart."""
    lengths: tuple[int, ...]
    region: str = ""
    assigned: str = ""
    """A pattern for the landlines and mobiles that it has given out."""
    dialled_first: str = ""
    """A pattern for all that can come before a national number: trunk, carrier and mobile prefixes."""
    keeps_zero: bool = False
    """A leading zero is part of the number, also from abroad, as in Italy."""

    @property
    def exits(self) -> tuple[str, ...]:
        return {"1": ("011", "00"), "61": ("0011", "00"), "81": ("010", "00")}.get(self.code, ("00",))


class _Number(NamedTuple):
    digits: str
    valid: bool
    prefix: str | None


@cache
def _plan(region: str) -> _Plan:
    metadata = phonenumbers.PhoneMetadata.metadata_for_region(region)
    if metadata is None or metadata.general_desc is None:
        return _Plan("", "", tuple(range(7, 13)))
    code = str(metadata.country_code)
    lengths = (10,) if code in ("1", "7") else tuple(metadata.general_desc.possible_length)
    kinds = [kind for kind in (metadata.fixed_line, metadata.mobile) if kind and kind.national_number_pattern]
    return _Plan(
        code,
        _FORMER_TRUNKS.get(code) or (metadata.national_prefix or "").lstrip("0"),
        lengths,
        region,
        assigned="|".join(dict.fromkeys(f"(?:{kind.national_number_pattern})" for kind in kinds)),
        dialled_first=metadata.national_prefix_for_parsing or "",
        keeps_zero=any((kind.example_number or "").startswith("0") for kind in kinds),
    )


def _plan_of_code(code: str) -> _Plan:
    return _plan(phonenumbers.region_code_for_country_code(int(code or 0)))


def clean_phone(value: str, regions: str) -> Cleaned:
    """`regions` is the country of a number with no code. A second one takes the numbers that only it has."""
    folded = fold(value).strip()
    if _ROUNDED.fullmatch(folded):
        return UNREADABLE
    if number := _STORED_AS_NUMBER.fullmatch(folded):
        folded = number[1]
    elif _KEYPAD_WORD.fullmatch(folded) and not _EXTENSION.search(folded):
        folded = phonenumbers.convert_alpha_characters_in_number(folded)
    extension = _EXTENSION.search(folded)
    runs = [part for run in _NUMBER.findall(_EXTENSION.sub(";", folded)) for part in _split(run)]
    found: dict[str, _Number] = {}
    for run in runs:
        read = _read(run, regions)
        if len(read.digits) >= _FEWEST_DIGITS and not _is_filler(read, run):
            found.setdefault(read.digits, read)
    if not found:
        return None if runs or phrase(value) in placeholders.IN_DETAILS else UNREADABLE
    first = next(iter(found.values()))
    parts = {"all": list(found), "extension": extension and extension[1], "prefix": first.prefix}
    return {"clean": first.digits, "valid": first.valid, **parts}


def _is_filler(number: _Number, written: str) -> bool:
    """In Budapest or Dublin, whose area code is 1, the local number 234 5678 only looks like a run of keys."""
    is_dialled_in_full = number.valid and number.prefix and _digits(written) != number.digits
    if number.digits == "12345678" and is_dialled_in_full:
        return not _is_assigned(number, _plan_of_code(_digits(number.prefix or "")))
    return _FILLER.fullmatch(number.digits) is not None


def _digits(written: str) -> str:
    return re.sub("[^0-9]", "", written)


def _split(run: str) -> list[str]:
    """A slash or a space may part two numbers, or the groups of one: 212/769-1144."""
    for separator in "/ ":
        parts = run.split(separator)
        too_long = separator == "/" or len(_digits(run)) > _MOST_DIGITS
        if too_long and len(parts) > 1 and all(len(_digits(part)) >= 7 for part in parts if part):
            return [part.strip() for part in parts if part]
    several = _TEN_DIGITS.findall(run)
    return several if len(several) > 1 else [run]


@cache
def _plans(regions: str) -> tuple[_Plan, _Plan | None]:
    """The plan to read by, and any second one that has another country code."""
    own, _, usual = regions.partition(" ")
    return _plan(own), _plan(usual) if _plan(usual).code not in ("", _plan(own).code) else None


def _read(run: str, regions: str) -> _Number:
    own, usual = _plans(regions)
    number = _national(run, own)
    if usual and not _is_assigned(number, own):
        other = _national(run, usual)
        if _is_assigned(other, usual):
            return other
    return number


def _is_assigned(number: _Number, plan: _Plan) -> bool:
    significant = f"{number.prefix}{number.digits}".removeprefix(f"+{plan.code}")
    return number.valid and re.fullmatch(plan.assigned, significant) is not None


def _national(run: str, plan: _Plan) -> _Number:
    """One written number. It is valid if it has as many significant digits as it should."""
    digits = _digits(run)
    exit_code = "" if run.startswith("+") else next((code for code in plan.exits if digits.startswith(code)), None)
    if exit_code is not None:
        digits = digits.removeprefix(exit_code)
        code = next((digits[:size] for size in (1, 2, 3) if digits[:size] in _CODES), "")
        plan = _plan_of_code(code)
        digits = digits.removeprefix(code)
    elif not plan.code and re.fullmatch(r"1[ .(-]+[0-9]{3}[ .)-]+[0-9]{3}[ .-][0-9]{4} *", run):
        digits, plan = digits[1:], _plan("US")
    elif plan.code and digits.startswith(plan.code) and _has_bare_code(digits, plan):
        digits = digits.removeprefix(plan.code)
    if irregular := _irregular(digits, plan):
        return irregular
    if not plan.keeps_zero:
        digits = digits.lstrip("0")
    elif not re.fullmatch(plan.assigned, digits) and re.fullmatch(plan.assigned, f"0{digits}"):
        digits = f"0{digits}"  # A spreadsheet dropped it.
    if len(digits) not in plan.lengths and len(digits.removeprefix(plan.trunk)) in plan.lengths:
        digits = digits.removeprefix(plan.trunk)
    return _number(plan.code, digits, valid=len(digits) in plan.lengths)


def _number(code: str, significant: str, *, valid: bool) -> _Number:
    digits = significant.lstrip("0")
    return _Number(digits, valid, f"+{code}{significant.removesuffix(digits)}" if code else None)


def _irregular(digits: str, plan: _Plan) -> _Number | None:
    """A number whose national form is more than a trunk prefix before its international one."""
    dialled = re.match(plan.dialled_first, digits)
    if not dialled or dialled[0] in _PLAIN_PREFIXES:
        return None
    try:
        parsed = phonenumbers.parse(digits, plan.region)
    except phonenumbers.NumberParseException:
        return None
    if not phonenumbers.is_valid_number(parsed):
        return None
    return _number(str(parsed.country_code), phonenumbers.national_significant_number(parsed), valid=True)


def _has_bare_code(digits: str, plan: _Plan) -> bool:
    """Whether digits that begin like the country code begin with it, as when a spreadsheet drops the plus."""
    rest = digits.removeprefix(plan.code)
    if len(rest) not in plan.lengths:
        return False
    if len(digits) not in plan.lengths:
        return True
    return phonenumbers.is_valid_number(phonenumbers.PhoneNumber(int(plan.code), int(rest)))


def phone_sql(value: str, region: str = "") -> str:
    """The clean form of a cell's first number, or null. Keypad letters and other scripts need Python."""
    plan = _plan(region)
    national = without(_dialled_sql(value), f"^(?:{_exit_pattern(plan)}(?:{any_of(_CODES)}))?0*")
    if bare := any_of({plan.code, plan.trunk} - {""}):
        is_long = f"length({national}) > {max(plan.lengths)} and {_country_code_sql(value, plan)} = ''"
        national = f"case when {is_long} then {without(national, f'^(?:{bare})')} else {national} end"
    usable = matches(national, f"[0-9]{{{_FEWEST_DIGITS},{_MOST_DIGITS}}}")
    return f"case when {usable} and not {matches(national, _FILLER.pattern)} then {national} end"


def phone_valid_sql(value: str, clean: str, region: str = "") -> str:
    """Whether `clean`, which `phone_sql` made of `value`, has a length that its country uses."""
    plans = {"": _plan(region)} | {code: _plan_of_code(code) for code in _CODES}
    usual = [f"{code}:{length}" for code, plan in plans.items() for length in plan.lengths]
    return among(f"({_country_code_sql(value, _plan(region))} || ':' || cast(length({clean}) as varchar))", usual)


def _dialled_sql(value: str) -> str:
    lowered = without(f"lower({value})", rf"\.0$|^{_ROUNDED.pattern}$")
    return without(extract(lowered, f"({_NUMBER.pattern})"), "[^0-9+]")


def _country_code_sql(value: str, plan: _Plan) -> str:
    return f"coalesce({extract(_dialled_sql(value), f'^{_exit_pattern(plan)}({any_of(_CODES)})')}, '')"


def _exit_pattern(plan: _Plan) -> str:
    return f"(?:[+]|{any_of(plan.exits)})"


def _shortcut(regions: str) -> Shortcut:
    plan, usual = _plans(regions)
    # With no region only the national form is regular, and North America's international one.
    home = plan if plan.code else _plan("US")
    # From abroad, a shared code such as +44 is read by the plan of its main country.
    main = _plan_of_code(home.code)
    ambiguous = f"digits like '{home.code}%'" + "".join(f" or digits like '{code}%'" for code in plan.exits)
    prefix = f"'+{home.code}' || substr(significant, 1, length(significant) - length(clean))"
    unassigned = f"not {matches('significant', plan.assigned)}" if usual or plan.keeps_zero else "false"
    return Shortcut(
        shape=rf"(?:\+{home.code}[ .-]?)?[0-9(][0-9 ().-]{{5,15}}[0-9]{{2}}",
        steps=(
            {"digits": without("value", "[^0-9]"), "abroad": "value like '+%'"},
            {"national": f"case when abroad then substr(digits, {len(home.code) + 1}) else digits end"},
            {"clean": "ltrim(national, '0')"},
            {"significant": "national" if plan.keeps_zero else "clean", "all": "[clean]"},
            {"prefix": prefix if plan.code else f"case when abroad then {prefix} end"},
        ),
        unless=f"""
            case when abroad then {_unusual_sql(main)} else {_unusual_sql(plan)} or {ambiguous} end
            or length(clean) < {_FEWEST_DIGITS} or length(digits) > {_MOST_DIGITS}
            or {matches("clean", _FILLER.pattern)} or {unassigned}
        """,
    )


def _unusual_sql(plan: _Plan) -> str:
    """Whether the shortcut's number has a length or a prefix that needs Python."""
    unusual = f"length(significant) not in ({', '.join(map(str, plan.lengths))})"
    if plan.dialled_first not in _PLAIN_PREFIXES:
        unusual += f" or not {among(extract('national', f'^({plan.dialled_first})'), _PLAIN_PREFIXES)}"
    return unusual


PHONE = Standardizer(
    clean_phone,
    _shortcut,
    {"all": "texts", "extension": "text", "prefix": "text"},
    convention="region",
    recognition=Recognition(
        plausible=lambda value: sum(map(str.isdigit, value)) >= _FEWEST_DIGITS and not is_full_date(value),
        evident=lambda value: _WRITTEN_AS_PHONE.fullmatch(value) and not is_full_date(value),
        evident_share=0.5,
    ),
    format="case when {valid} then {prefix} || {clean} end",
    distinguishing=("extension", "all"),
)
