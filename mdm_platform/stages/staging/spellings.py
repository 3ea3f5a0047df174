"""One key can be written in several ways.

Salesforce gives an ID with 15 characters or with three more, warehouses pad a number (`1042.000000000`), and
spreadsheets guard one (`="001"`, `'001`). A source's keys keep the spelling in which they first came, so nothing that
names a record has to change. References are stored as written, and followed in each run.
"""

import re
from collections.abc import Sequence

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.stages.staging.intake import Intake
from mdm_platform.standardizers.expressions import matches, without
from mdm_platform.store.loads import Load

#: Each of the three further characters of a Salesforce ID tells which of five characters are capitals.
_CASE_CODES = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
_SHORT_ID = "[0-9A-Za-z]{15}"
_WRAPPING = """^="|^'|"$|[.]0+$"""
#: Data frames write a column of references so if it has gaps. A key column has none, and its 2.0 may not be its 2.
_ONE_ZERO = ".*[.]0(?:[|].*)?"
#: How BigQuery's NUMERIC is written.
_PADDING = ".000000000"


def plain(key: str) -> str:
    """SQL for a text that all the spellings of a key share."""
    unwrapped = f"regexp_replace({without(key, _WRAPPING)}, '[.]0+[|]', '|', 'g')"
    return f"""case
        when length({key}) = 18 and substring({key}, 16, 3) = {_case_codes(key)} then substring({key}, 1, 15)
        when {key} like '%.0%' or {key} like '="%"' or {key} like '''%' then {unwrapped}
        else {key} end"""


def spellings_sql(key: str) -> list[str]:
    """SQL for the usual spellings of a key, for where only digests of keys can be compared. Some may be null."""
    short = plain(key)
    long = f"case when {matches(key, _SHORT_ID)} then {key} || {_case_codes(key)} end"
    return [key, short, long, f"{short} || {text(_PADDING)}"]


def spellings_of(key: str) -> set[str]:
    """The usual spellings of a key, itself among them."""
    is_long = len(key) == 18 and key == _with_case_codes(key[:15])
    short = key[:15] if is_long else re.sub(r"[.]0+(?=[|])", "", re.sub(_WRAPPING, "", key))
    found = {key, short}
    if re.fullmatch(_SHORT_ID, short):
        found.add(_with_case_codes(short))
    if re.fullmatch("-?[0-9]+", short):
        found |= {short + _PADDING, f"{short}.0", f'="{short}"', f"'{short}"}
    return found


def respell_keys(intake: Intake, key_columns: Sequence[str], earlier: Sequence[Load]) -> bool:
    """Give the keys in `keyed` the spellings that earlier loads know. Returns whether any key is not plain.

    A new Salesforce ID that comes in both lengths takes the longer.
    """
    engine = intake.engine
    is_varied = bool(engine.rows(f"select 1 from keyed where _key <> {plain('_key')} limit 1"))
    if not (is_varied or any(load.details.has_varied_keys for load in earlier)):
        return False
    long_ids = f"select distinct _key, {plain('_key')} as short from keyed where length(_key) = 18"
    known = f"select _key from ({long_ids}) where length(short) = 15"
    if earlier:
        _read_earlier(engine, earlier)
        known += f" and short not in (select {plain('_key')} from _earlier) union all select _key from _earlier"
    if not find_detours(engine, "_respelt", "select _key from keyed", f"select _key, _key from ({known})"):
        return is_varied
    engine.create(
        "_respelt", f"from _respelt where not ({matches('written', _ONE_ZERO)} or {matches('leads_to', _ONE_ZERO)})"
    )
    if len(key_columns) == 1:
        # The cell itself changes, so that the row is the same under either spelling.
        cell = intake.cell(key_columns[0])
        engine.connection.execute(f"update intake set {cell} = leads_to from _respelt where written = {cell}")
    else:
        respelt = (
            "select keyed.* replace (coalesce(leads_to, _key) as _key) from keyed left join _respelt on written = _key"
        )
        engine.create("keyed", respelt)
    return True


def keep_padded_keys(engine: Engine, earlier: Sequence[Load], padded_key: str | None) -> None:
    """For a feed with no key: a row of `keyed` that format 1 loaded under its `padded_key` keeps that."""
    if not padded_key or not (padded := [load for load in earlier if load.details.has_varied_keys]):
        return
    _read_earlier(engine, padded)
    engine.create(
        "keyed",
        f"""
        select * replace (case when {padded_key} in (select _key from _earlier) then {padded_key} else _key end as _key)
        from keyed
        """,
    )


def _read_earlier(engine: Engine, loads: Sequence[Load]) -> None:
    """A row that is not among a load's news is in the load before."""
    parts = {load.details.part: load for load in loads}.values()
    engine.read("_earlier", *(load.table("news" if load.details.news_since else "rows") for load in parts))


def find_detours(engine: Engine, into: str, written: str, keys: str, merged: str | None = None) -> bool:
    """Creates `into`: the references that are `written` otherwise than any key, and what each `leads_to`.

    `written` is a query for references. `keys` and `merged` are queries for keys and what they lead to.
    Returns whether there are any.
    """
    engine.create(
        into,
        f"""
        select distinct refs.written from ({written}) as refs(written)
        left join ({keys}) as live(spelt, leads_to) on live.spelt = refs.written
        where refs.written is not null and live.spelt is null
        """,
    )
    if not engine.count(into):
        return False
    known = " union all ".join(
        f"select * from ({query}) as known(spelt, leads_to)" for query in (keys, merged) if query
    )
    engine.create(
        into,
        f"""
        with known as (select spelt, leads_to, {plain("spelt")} as plain from ({known}) as all_known),
        strays as (select written, {plain("written")} as plain from {into})
        select written, coalesce(min(case when spelt = written then leads_to end), min(leads_to)) as leads_to
        from strays join known on known.plain = strays.plain
        group by written
        """,
    )
    return engine.count(into) > 0


def _case_codes(key: str) -> str:
    def code(start: int) -> str:
        bits = (
            f"case when substring({key}, {start + n}, 1) between 'A' and 'Z' then {2**n} else 0 end" for n in range(5)
        )
        return f"substring('{_CASE_CODES}', 1 + {' + '.join(bits)}, 1)"

    return f"({' || '.join(map(code, (1, 6, 11)))})"


def _with_case_codes(short: str) -> str:
    fives = (short[start : start + 5] for start in (0, 5, 10))
    return short + "".join(_CASE_CODES[sum(2**n for n, c in enumerate(five) if "A" <= c <= "Z")] for five in fives)
