"""Dates, as YYYY-MM-DD, YYYY-MM or YYYY."""

import re
from datetime import date, timedelta

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import LASTING, UNREADABLE, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import among
from mdm_platform.standardizers.folding import fold, phrase, words
from mdm_platform.standardizers.vocabulary import meanings


def year_last(first: str, second: str) -> str:
    """A pattern for two numbers and then a year. Which number is the day is a convention of the column."""
    spaced = f"({first})[-/. ] ?({second})[-/. ] ?([0-9]{{4}}|[0-9]{{2}})(?:$|[ Tt,])"
    # Without separators, a leading zero is no longer optional.
    compact = f"({first})({second})((?:19|20)[0-9]{{2}})$".replace("0?", "0")
    return f"^(?:{spaced}|{compact})"


#: Two-digit years below this are in the 2000s, as in spreadsheets. It is fixed so that a rerun gives the same dates.
CENTURY_PIVOT = 30

#: The least and greatest dates of common systems, and what people type when a form insists.
FILLERS = frozenset({"1900-01-01", "1899-12-30", "1899-12-31", "1753-01-01", "1111-11-11", "2099-12-31", "2999-12-31"})

_MONTHS = {name: int(number) for name, number in meanings("conventions", "months").items()}
_SPREADSHEET_EPOCH = date(1899, 12, 30)

_DAY_OR_MONTH = "0?[0-9]|[1-3][0-9]"
_YEAR_LAST = re.compile(year_last(_DAY_OR_MONTH, _DAY_OR_MONTH))
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-/. ] ?([0-9]{1,2})(?:[-/. ] ?([0-9]{1,2})(?:[ t,].*)?)?)?[-.]?")
_COMPACT = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})(?:\.0|[ t]?[0-9]{6}z?)?")
_MONTH_AND_YEAR = re.compile(r"([0-9]{1,2})[-/.]([0-9]{4})")
_SERIAL = re.compile(r"([0-9]{5})(?:[.,][0-9]+)?")
_TIME = re.compile(r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[+-][0-9:]{4,5})?")
_UNIT_CHARACTERS = str.maketrans({"年": "-", "月": "-", "日": "", "년": "-", "월": "-", "일": ""})


def clean_date(value: str, order: str) -> Cleaned:
    """`order` is day_first or month_first. Without one, a date that needs it is known only by its year."""
    written = fold(value.translate(_UNIT_CHARACTERS)).strip()
    if found := _YEAR_LAST.match(written):
        first, second, year = filter(None, found.groups())
        return _in_order(int(first), int(second), year, order)
    if found := _COMPACT.fullmatch(written) or _YEAR_FIRST.fullmatch(written):
        return _date(*(int(part or 0) for part in found.groups()))
    if found := _MONTH_AND_YEAR.fullmatch(written):
        return _date(int(found[2]), int(found[1]), 0)
    if found := _SERIAL.fullmatch(written):
        day = _SPREADSHEET_EPOCH + timedelta(int(found[1]))
        return _date(day.year, day.month, day.day)
    if phrase(value) in placeholders.IN_DETAILS or written == "0":
        return None
    return _spelt_out(written)


def _in_order(first: int, second: int, year: str, order: str) -> Cleaned:
    if first == second == 0 and len(year) == 2:
        return None
    if not order and first != second and max(first, second) <= 12:
        return {"clean": f"{_year(year):04}", "valid": False}
    day_first = order == "day_first" if order else first > 12
    return _date(_year(year), second, first) if day_first else _date(_year(year), first, second)


def _year(digits: str) -> int:
    if len(digits) > 2:
        return int(digits)
    return int(digits) + (2000 if int(digits) < CENTURY_PIVOT else 1900)


def _spelt_out(written: str) -> Cleaned:
    # The last one, since "mar" is also a Spanish and French Tuesday.
    months = [_MONTHS[word] for word in re.findall("[a-z]+", written) if word in _MONTHS]
    numbers = re.findall("[0-9]+", _TIME.sub(" ", written))
    if not months or any(len(number) not in (1, 2, 4) for number in numbers):
        return UNREADABLE
    if len(numbers) == 1 and len(numbers[0]) == 4:
        return _date(int(numbers[0]), months[-1], 0)
    if len(numbers) != 2:
        return UNREADABLE
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    return _date(_year(year), months[-1], int(day)) if len(day) <= 2 else UNREADABLE


def _date(year: int, month: int, day: int) -> Cleaned:
    """A month or day of 0 is unknown."""
    clean = f"{year:04}-{month:02}-{day:02}".removesuffix("-00").removesuffix("-00")
    if year in (0, 1, 9999) or clean in FILLERS:
        return None
    try:
        date(year, month or int(not day), day or 1)
    except ValueError:
        return {"clean": clean, "valid": False}
    return {"clean": clean, "valid": True}


def _shortcut(order: str) -> Shortcut:
    day, month = (1, 2) if order == "day_first" else (2, 1)
    slashed = "|[0-9]{1,2}/[0-9]{1,2}/[12][0-9]{3}" if order else ""
    part = "lpad(split_part(value, '/', {}), 2, '0')".format
    return Shortcut(
        shape=rf"[12][0-9]{{3}}-[0-9]{{2}}-[0-9]{{2}}(?:[ T][0-9:.+Z-]+)?{slashed}",
        steps=(
            {
                "clean": f"""case when value like '%/%'
                    then split_part(value, '/', 3) || '-' || {part(month)} || '-' || {part(day)}
                    else substr(value, 1, 10) end"""
            },
        ),
        unless=f"try_cast(clean as date) is null or {among('clean', FILLERS)}",
    )


def is_date(value: str) -> bool:
    """Whether it is a date, or a placeholder, in either order of day and month."""
    return any((clean_date(value, order) or {"valid": True})["valid"] for order in ("day_first", "month_first"))


def is_full_date(value: str) -> bool:
    """Whether it has a day, a month and a year, and is not a phone number such as 01 23 45 67 89."""
    return len(words(value)) >= 3 and is_date(value) and not re.fullmatch(r"[0-9]+(?:[ .-][0-9]+){3,}", value)


DATE = Standardizer(
    clean_date,
    _shortcut,
    convention="date_order",
    recognition=Recognition(plausible=lambda value: is_date(value) or value.isdigit(), evident=is_full_date),
    # A year or a month alone is no date, and making up its day would be wrong.
    format="case when {valid} and length({clean}) = 10 then {clean} end",
    sql_type="date",
    compared_as="date",
    survivorship=LASTING,
)
