"""Times at which records were created or changed. They are read while loading, so this SQL is DuckDB's only."""

from mdm_platform.engines.sql import texts
from mdm_platform.standardizers.dates import CENTURY_PIVOT
from mdm_platform.standardizers.expressions import matches

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z", " %H:%M:%S %Z")
_SPELT_OUT = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y", "%A %B %d %Y", "%A %d %B %Y")


def timestamp_sql(value: str, order: str) -> str:
    """Text as a naive UTC timestamp, or null. `order` is day_first, month_first, or "" for unambiguous dates only.

    Reads ISO 8601, numeric dates, English month names, YYYYMMDD[hhmmss], Unix seconds and milliseconds,
    and spreadsheets' day numbers. The session's time zone must be UTC.
    """
    written = f"trim({value})"
    spaced = f"regexp_replace(regexp_replace({written}, '^(\\w+)[-/.](\\w+)[-/.]', '\\1 \\2 '), '[, ]+', ' ', 'g')"
    short_year = r"^(\w+ \w+ )([0-9]{2})( |$)"
    century = f"case when regexp_extract({spaced}, '{short_year}', 2) < '{CENTURY_PIVOT}' then '20' else '19' end"
    widened = f"regexp_replace({spaced}, '{short_year}', '\\1' || {century} || '\\2\\3')"
    numeric = {"day_first": ["%d %m %Y"], "month_first": ["%m %d %Y"], "": ["%d %m %Y", "%m %d %Y"]}[order]
    return f"""case
        when {matches(written, "[0-9]{4}[-/.][0-9].*[-/.].*")} then coalesce(
            cast(try_cast({written} as timestamptz) as timestamp), {_parsed(spaced, ["%Y %m %d"])})
        when {matches(written, "[0-9]{8}(?:[0-9]{6})?")} then try_strptime({written}, ['%Y%m%d', '%Y%m%d%H%M%S'])
        when {matches(written, "[0-9]{9,10}(?:[.][0-9]+)?")}
            then make_timestamp(cast(cast({written} as double) * 1000000 as bigint))
        when {matches(written, "[0-9]{12,13}")} then make_timestamp(cast({written} as bigint) * 1000)
        when {matches(written, "[0-9]{5}(?:[.][0-9]+)?")}
            then timestamp '1899-12-30' + to_seconds(round(cast({written} as double) * 86400))
        when regexp_matches({written}, '[0-9]') then {_parsed(widened, [*numeric, *_SPELT_OUT])} end"""


def _parsed(value: str, dates: list[str]) -> str:
    formats = texts(date + clock for date in dates for clock in _CLOCKS)
    return f"cast(try_strptime({value}, [{formats}]) as timestamp)"
