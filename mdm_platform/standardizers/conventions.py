"""What must be known to read a value.

Day/month order and decimal mark are decided for a whole column, never for one row. Phones and postcodes are read by
their row's country if it has one, and else by their source's region.
"""

from dataclasses import dataclass

from phonenumbers import SUPPORTED_REGIONS

from mdm_platform.engines.sql import text
from mdm_platform.standardizers.dates import year_last
from mdm_platform.standardizers.expressions import extract, matches
from mdm_platform.standardizers.vocabulary import terms

#: For each source, the convention of each field that has one. Plain JSON, kept with every snapshot.
Conventions = dict[str, dict[str, str]]

#: The countries that a row can be read by.
ROW_COUNTRIES = frozenset(SUPPORTED_REGIONS)

# A few mistyped values do not unsettle a column.
_MAJORITY = 3
_UNSURE = "unsure"


@dataclass(frozen=True)
class Votes:
    """How many of a column's values can be read in only one way, by that way; and how many in both."""

    counts: dict[str, int]

    def settle(self, otherwise: str | None) -> str | None:
        """The column's convention; "" if it needs none; None if it needs one and nothing settles it."""
        ranked = sorted(((count, way) for way, count in self.counts.items() if way != _UNSURE), reverse=True)
        if ranked and (len(ranked) == 1 or ranked[0][0] >= _MAJORITY * ranked[1][0]):
            return ranked[0][1]
        return otherwise or (None if self.counts else "")

    def agree_with(self, way: str | None) -> bool:
        return self.counts.keys() <= ({way, _UNSURE} if way else set())


def in_country(country: str | None, usual: str) -> str:
    """The convention of a row: its own country, then its source's convention if that differs, as in "DE US"."""
    return usual if country in (None, usual) else f"{country} {usual}".strip()


def date_vote_sql(value: str) -> str:
    """The order that one value shows: day_first, month_first, unsure, or null if it does not depend on one."""
    month, only_a_day = "0?[1-9]|1[0-2]", "1[3-9]|2[0-9]|3[01]"

    def written(*pairs: tuple[str, str]) -> str:
        return f"regexp_matches(trim({value}), {text('|'.join(year_last(*pair) for pair in pairs))})"

    return f"""case
        when {written((only_a_day, month))} then 'day_first'
        when {written((month, only_a_day))} then 'month_first'
        when {written((month, month))} and not {written(*((f"0?{same}", f"0?{same}") for same in range(1, 13)))}
            then '{_UNSURE}' end"""


def decimal_vote_sql(value: str) -> str:
    """The decimal mark that one value shows, unsure for the likes of 1,234, or null if it has no mark."""
    digits = extract(value, "([0-9][0-9.,]*[0-9])")
    return f"""case
        when {matches(digits, "[1-9][0-9]{0,2}[.,][0-9]{3}")} then '{_UNSURE}'
        when {matches(digits, "[0-9,]*[.][0-9]+|[0-9]+(?:,[0-9]{2,3}){2,}")} then '.'
        when {matches(digits, "[0-9.]*,[0-9]+|[0-9]+(?:[.][0-9]{3}){2,}")} then ',' end"""


def date_order_in(region: str | None) -> str | None:
    if not region or region.upper() in terms("conventions", "no_date_order"):
        return None
    return "month_first" if region.upper() in terms("conventions", "month_first") else "day_first"


def decimal_mark_in(region: str | None) -> str | None:
    if not region:
        return None
    return "," if region.upper() in terms("conventions", "decimal_comma") else "."
