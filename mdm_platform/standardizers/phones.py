"""Phone numbers, reduced to their national significant digits.

The country code is left out so that a number compares equal with and without it. A number is valid when
it has a length that its country uses; a local one with no area code is invalid but still comparable.
"""

import re
from dataclasses import dataclass
from functools import cache

import phonenumbers

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.dates import is_full_date
from mdm_platform.standardizers.expressions import among, any_of, extract, matches, without
from mdm_platform.standardizers.folding import fold, phrase

_FEWEST_DIGITS = 5
_MOST_DIGITS = 15
_CODES = frozenset(map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))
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

    @property
    def exits(self) -> tuple[str, ...]:
        return {"1": ("011", "00"), "61": ("0011", "00"), "81": ("010", "00")}.get(self.code, ("00",))


@cache
def _plan(region: str) -> _Plan:
    metadata = phonenumbers.PhoneMetadata.metadata_for_region(region)
    if metadata is None or metadata.general_desc is None:
        return _Plan("", "", tuple(range(7, 13)))
    code = str(metadata.country_code)
    lengths = (10,) if code in ("1", "7") else tuple(metadata.general_desc.possible_length)
    return _Plan(code, (metadata.national_prefix or "").lstrip("0"), lengths)


def _plan_of_code(code: str) -> _Plan:
    return _plan(phonenumbers.region_code_for_country_code(int(code or 0)))


def clean_phone(value: str, region: str) -> Cleaned:
    folded = fold(value).strip()
    if _ROUNDED.fullmatch(folded):
        return UNREADABLE
    if number := _STORED_AS_NUMBER.fullmatch(folded):
        folded = number[1]
    elif _KEYPAD_WORD.fullmatch(folded) and not _EXTENSION.search(folded):
        folded = phonenumbers.convert_alpha_characters_in_number(folded)
    extension = _EXTENSION.search(folded)
    runs = [part for run in _NUMBER.findall(_EXTENSION.sub(";", folded)) for part in _split(run)]
    numbers = [_national(run, _plan(region)) for run in runs]
    found = {
        digits: valid for digits, valid in numbers if len(digits) >= _FEWEST_DIGITS and not _FILLER.fullmatch(digits)
    }
    if not found:
        return None if runs or phrase(value) in placeholders.IN_DETAILS else UNREADABLE
    first = next(iter(found))
    return {"clean": first, "valid": found[first], "all": list(found), "extension": extension and extension[1]}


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


def _national(run: str, plan: _Plan) -> tuple[str, bool]:
    """The significant digits of one written number, and whether there are as many as there should be."""
    digits = _digits(run)
    exit_code = "" if run.startswith("+") else next((code for code in plan.exits if digits.startswith(code)), None)
    if exit_code is not None:
        digits = digits.removeprefix(exit_code)
        code = next((digits[:size] for size in (1, 2, 3) if digits[:size] in _CODES), "")
        plan = _plan_of_code(code)
        digits = digits.removeprefix(code)
    elif not plan.code and re.fullmatch(r"1[ .(-]+[0-9]{3}[ .)-]+[0-9]{3}[ .-][0-9]{4} *", run):
        digits = digits[1:]
    elif plan.code and digits.startswith(plan.code) and _has_bare_code(digits, plan):
        digits = digits.removeprefix(plan.code)
    digits = digits.lstrip("0")
    if len(digits) not in plan.lengths and len(digits.removeprefix(plan.trunk)) in plan.lengths:
        digits = digits.removeprefix(plan.trunk)
    return digits, len(digits) in plan.lengths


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


def _shortcut(region: str) -> Shortcut:
    plan = _plan(region)
    # With no region only the national form is regular, and North America's international one.
    home = plan if plan.code else _plan("US")
    ambiguous = f"digits like '{home.code}%'" + "".join(f" or digits like '{code}%'" for code in plan.exits)
    lengths, home_lengths = (", ".join(map(str, each.lengths)) for each in (plan, home))
    return Shortcut(
        shape=rf"(?:\+{home.code}[ .-]?)?[0-9(][0-9 ().-]{{5,15}}[0-9]{{2}}",
        steps=(
            {"digits": without("value", "[^0-9]"), "abroad": "value like '+%'"},
            {"clean": f"ltrim(case when abroad then substr(digits, {len(home.code) + 1}) else digits end, '0')"},
            {"all": "[clean]"},
        ),
        unless=f"""
            case when abroad then length(clean) not in ({home_lengths})
                 else length(clean) not in ({lengths}) or {ambiguous} end
            or length(clean) < {_FEWEST_DIGITS} or length(digits) > {_MOST_DIGITS}
            or {matches("clean", _FILLER.pattern)}
        """,
    )


PHONE = Standardizer(
    clean_phone,
    _shortcut,
    {"all": "texts", "extension": "text"},
    convention="region",
    recognition=Recognition(
        plausible=lambda value: sum(map(str.isdigit, value)) >= _FEWEST_DIGITS and not is_full_date(value),
        evident=lambda value: _WRITTEN_AS_PHONE.fullmatch(value) and not is_full_date(value),
        evident_share=0.5,
    ),
    distinguishing=("extension", "all"),
)
