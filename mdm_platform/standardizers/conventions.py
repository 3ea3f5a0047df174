"""Day/month order and decimal mark. Each is decided for a whole column, never for one row."""

from dataclasses import dataclass

from mdm_platform.standardizers.dates import COMPACT_YEAR_LAST, YEAR_LAST
from mdm_platform.standardizers.expressions import extract, matches
from mdm_platform.standardizers.vocabulary import meanings, terms

#: For each source, the convention of each field that has one. Plain JSON, kept with every snapshot.
Conventions = dict[str, dict[str, str]]

POSTCODE_WIDTHS = meanings("conventions", "postcode_widths")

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


def date_vote_sql(value: str) -> str:
    """The order that one value shows: day_first, month_first, unsure, or null if it does not depend on one."""
    first, second = (
        f"try_cast({extract(f'trim({value})', YEAR_LAST, group)} || {extract(value, COMPACT_YEAR_LAST, group)} as int)"
        for group in (1, 2)
    )
    return f"""case
        when {first} = {second} or least({first}, {second}) not between 1 and 12 then null
        when {first} > 12 then 'day_first' when {second} > 12 then 'month_first'
        when {first} is not null then '{_UNSURE}' end"""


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
