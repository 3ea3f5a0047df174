"""Gives each row of a load its key, and leaves one row for each."""

from collections.abc import Mapping, Sequence

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import column_id
from mdm_platform.engines.sql import text, texts
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.intake import Intake
from mdm_platform.stages.staging.times import read_times
from mdm_platform.standardizers.expressions import matches

_KEYS_SHOWN = 10
_DELETED = (
    *("1", "-1", "true", "t", "yes", "y", "x", "d", "del", "delete", "deleted"),
    *("wahr", "ja", "vrai", "oui", "sí", "sì", "si", "sim", "vero", "verdadero", "verdadeiro", "waar", "tak"),
)
_KEPT = (
    *("0", "false", "f", "no", "n", "null", "none", "active"),
    *("falsch", "nein", "faux", "non", "falso", "não", "nao", "onwaar", "nee", "nie"),
    *("i", "u", "c", "r", "a", "insert", "update", "upsert", "create", "read", "add", "inserted", "updated"),
)
_VERSION = "decimal(38, 9)"


def is_deleted(flag: str) -> str:
    """SQL for what a delete flag says, which is null if it cannot be read. A time of deletion counts as true."""
    is_time = matches(flag, "[0-9]+[-/.][0-9]+[-/.][0-9].*|[0-9]{8,}")
    return f"""case
        when {flag} is null or lower({flag}) in ({texts(_KEPT)}) or {flag} like '0000-00-00%' then false
        when lower({flag}) in ({texts(_DELETED)}) or {is_time} then true
        end"""


def joined_key(parts: Sequence[str]) -> str:
    """The key made of these values. `declared_key` is the same rule in SQL."""
    if len(parts) == 1:
        return parts[0]
    return "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)


def declared_key(cells: Sequence[str]) -> str:
    if len(cells) == 1:
        return cells[0]
    parts = " || '|' || ".join(rf"replace(replace(coalesce({cell}, ''), '\', '\\'), '|', '\|')" for cell in cells)
    return f"case when coalesce({', '.join(cells)}) is not null then {parts} end"


def key_rows(intake: Intake, feed: Feed, key_columns: Sequence[str]) -> None:
    """Creates `keyed`: the intake with `_key`, `_digest`, and `_fault` on a row that must be rejected."""
    cells = [intake.cell(column) for column in key_columns]
    key = declared_key(cells) if feed.key else _content_key(intake, key_columns, {})
    faults = ["when _key is null then " + text(f"its key ({', '.join(feed.key)}) is empty")]
    if feed.deleted:
        reason = text(f"its delete flag ({feed.deleted}) is neither true nor false")
        faults.append(f"when {is_deleted(intake.cell(feed.deleted))} is null then {reason}")
    intake.engine.view(
        "keyed",
        f"""
        select *, {key} as _key, case {" ".join(faults)} end as _fault,
            (md5_number_lower({_content(intake, intake.columns, {})}) >> 1)::bigint as _digest
        from intake
        """,
    )


def refuse_repeated_extract(intake: Intake, feed: Feed) -> None:
    """The parts of a full extract have different keys. Two extracts taken for one would undo the later's deletions."""
    if len(intake.files) < 2 or feed.query or feed.version:
        return
    mostly_repeated = intake.engine.rows("""
        with spans as (
            select _key, min(_file) as first, max(_file) as last, min(_digest) <> max(_digest) as differs
            from accepted group by _key
        ),
        overlapping as (
            select _file, min([first, last]) filter (where first <> last) as files
            from accepted join spans using (_key)
            group by _file having 2 * count(*) filter (where first <> last) > count(*)
        )
        select files from overlapping
        where exists (select 1 from spans where first = last or differs)
        order by files limit 1
    """)
    for row in mostly_repeated:
        one, other = (intake.files[number] for number in row["files"])
        raise InputError(
            f"{one} and {other} have one date, as parts of one extract do, but mostly the same records. "
            "Remove one, or give each its time, as in 20250105T0800. Nothing was loaded."
        )


def settle_keys(intake: Intake, feed: Feed, name: str, region: str | None) -> None:
    """Creates `settled` from `accepted`, with `_version` and one row for each key."""
    engine = intake.engine
    if not feed.key:
        engine.view(
            "settled",
            f"""
            with numbered as (select *, row_number() over (partition by _key order by _digest) as _repeat from accepted)
            select * replace (case when _repeat > 1 then _key || '-' || _repeat else _key end as _key),
                null::{_VERSION} as _version
            from numbered
            """,
        )
        return
    engine.view("versioned", _versioned(intake, feed, name, region))
    engine.create("repeated", "select _key from accepted group by _key having count(*) > 1")
    engine.create(
        "latest",
        """
        select * from versioned semi join repeated using (_key)
        qualify rank() over (partition by _key order by _version desc nulls last) = 1
        """,
    )
    _refuse_conflicts(intake, feed)
    engine.view(
        "settled",
        "select * from versioned anti join repeated using (_key) union all select distinct on (_key) * from latest",
    )


def padded_key(intake: Intake, key_columns: Sequence[str]) -> str | None:
    """SQL for the key that format 1 derived from a row, where that is another because it wrote decimals in full."""
    padded = {
        cell: f"""case when {cell} = '0' and {scale} > 6 then '0E-{scale}'
            else try_cast({cell} as decimal(38, {scale}))::varchar end"""
        for cell, scale in intake.scales.items()
        if 0 < scale <= 38
    }
    return _content_key(intake, key_columns, padded) if padded else None


def _content_key(intake: Intake, columns: Sequence[str], written: Mapping[str, str]) -> str:
    return f"substr(md5({_content(intake, columns, written)}), 1, 20)"


def _content(intake: Intake, columns: Sequence[str], written: Mapping[str, str]) -> str:
    """SQL for a row's values as one text, the same whatever the columns' order and spelling, or empty columns."""
    ordered = sorted(columns, key=lambda column: (column_id(column), column))
    cells = {column: intake.cell(column) for column in ordered}
    named = (f"{text(f'{column_id(column)}=')} || {written.get(cells[column], cells[column])}" for column in ordered)
    return f"concat_ws(chr(31), {', '.join(['null', *named])})"


def _versioned(intake: Intake, feed: Feed, name: str, region: str | None) -> str:
    """A version is a number, also as `v2` or `0x1F`, or else a time."""
    if not feed.version:
        return f"select *, null::{_VERSION} as _version from accepted"
    engine, cell, what = intake.engine, intake.cell(feed.version), f"The version column '{feed.version}' of '{name}'"
    number = f"coalesce(try_cast(ltrim({cell}, 'vV') as {_VERSION}), try_cast({cell} as ubigint))"
    engine.view("dated", f"select * from accepted where {number} is null")
    moment = read_times(engine, "dated", cell, into="versions", feed=feed, region=region, what=what).sql
    joined = f"accepted left join versions on versions.written = {cell}"
    for row in engine.rows(f"select _file, _line from {joined} where is_unreadable order by all limit 1"):
        raise InputError(
            f"{what} holds neither a number nor a time in line {row['_line']} of {intake.files[row['_file']]}. "
            "Correct it, or choose another column. Nothing was loaded."
        )
    return f"select accepted.*, coalesce({number}, epoch_us({moment}))::{_VERSION} as _version from {joined}"


def _refuse_conflicts(intake: Intake, feed: Feed) -> None:
    conflicts = intake.engine.rows(f"""
        select _key, min([_file, _line]) as first, max([_file, _line]) as last, count(*) over () as total
        from latest group by _key having count(distinct _digest) > 1
        order by first limit {_KEYS_SHOWN}
    """)
    if not conflicts:
        return

    def place(file: int, line: int) -> str:
        return f"line {line}" + (f" of {intake.files[file]}" if len(intake.files) > 1 else "")

    keys = [repr(row["_key"][:100]) for row in conflicts]
    places = [f"({place(*row['first'])}, {place(*row['last'])})" for row in conflicts]
    shown = "; ".join(map(" ".join, zip(keys, places, strict=True)))
    more, files = conflicts[0]["total"] - len(conflicts), ", ".join(intake.files[:_KEYS_SHOWN])
    remedy = (
        f"Their version ({feed.version}) is the same too. Correct the rows."
        if feed.version
        else "Correct the rows, choose another `key`, or name in `version` the column that tells the latest row."
    )
    raise InputError(
        f"In {files}, the key {', '.join(feed.key)} is repeated with different values: {shown}"
        f"{f' and {more:,} more' if more else ''}. {remedy} Nothing was loaded.",
        keys=keys,
    )
