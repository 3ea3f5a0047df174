"""Finds the columns that a source's records are known, dated and deleted by."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.engines import DuckDBEngine
from mdm_platform.profiling import headers, values
from mdm_platform.profiling.columns import Column, Sample
from mdm_platform.profiling.field_types import OWN_WORDS
from mdm_platform.profiling.meanings import UNKNOWN, Meanings, role_of
from mdm_platform.profiling.profiles import Profile
from mdm_platform.stages.staging.keys import is_deleted
from mdm_platform.standardizers.conventions import Votes, date_order_in, date_vote_sql
from mdm_platform.standardizers.timestamps import timestamp_sql

_ID_WORDS = headers.terms("id_words")
#: Headers that name a key without saying of what, the most lasting first.
GENERIC_KEYS = ("internalid", "recordid", "id", "uuid", "guid", "key", "pk", "objectid", "uniqueid")


def find_times(profile: Profile, meanings: Meanings) -> None:
    """The `created` and `updated` columns. One that loading could not read is not worth failing for."""
    for role in ("created", "updated"):
        named = [column for column in profile.sample.columns if meanings[column] == role and column.values]
        # "Stage last modified" dates one value, and not the record.
        plainest = sorted(named, key=lambda column: (len(column.words) > 3, column.fill < 0.9))
        if found := next((column for column in plainest if _holds_times(column, profile.sample.region)), None):
            profile.roles[role] = found


def find_delete_flag(profile: Profile, meanings: Meanings) -> None:
    """Loading rejects a row whose flag it cannot read, so the whole file's flags must be readable."""
    named = [column for column in profile.sample.columns if meanings[column] == "deleted"]
    deleted = {column: _count_deleted(profile.sample, column) for column in named if _is_about_the_row(column)}
    readable = {column: count for column, count in deleted.items() if count is not None}
    if readable:
        profile.roles["deleted"] = max(readable, key=lambda column: readable[column])


def find_key(profile: Profile, meanings: Meanings, others: Sequence[Profile]) -> None:
    """A column that is named like an ID, and tells apart all the rows of the whole file.

    Being unique is not enough: an email address is unique until someone changes it, and the key of a person's
    company until a colleague is added.
    """
    candidates = [column for column in _candidates(profile, meanings) if not _is_anothers(column, profile, others)]
    faults = {}
    for column in dict.fromkeys(candidates):
        faults[column] = _fault(profile.sample, [column])
        if not faults[column]:
            profile.roles["key"] = column
            return
    updated = profile.roles.get("updated")
    for column in faults:
        # A history has a row for each version of a record.
        if updated and "".join(column.words) in GENERIC_KEYS and not _fault(profile.sample, [column, updated]):
            profile.roles |= {"key": column, "version": updated}
            return
    profile.no_key = next((f"'{column.header}' {fault}" for column, fault in faults.items()), "no column is an ID")


def _candidates(profile: Profile, meanings: Meanings) -> Iterator[Column]:
    """The likeliest first."""
    columns = profile.sample.columns
    named = [column for column in columns if meanings[column] in ("id", "identifier/stock")]
    own_words = OWN_WORDS | {word.removesuffix("s") for word in profile.sample.name_words if word.isalpha()} - _ID_WORDS
    nouns = {profile.kind or "event"}

    def is_own(words: Sequence[str]) -> bool:
        return headers.mentions(words, own_words) or not nouns.isdisjoint(headers.nouns_in(words))

    yield from (column for header in GENERIC_KEYS for column in named if "".join(column.words) == header)
    yield from (column for column in named if all(word in _ID_WORDS or is_own([word]) for word in column.words))
    first = columns[0]
    is_row_number = any(value in ("0", "1", "2") for value in first.values) or first.words == ["column", "1"]
    is_coded = first.share(values.is_code) >= 0.9 and not is_row_number and first.never_repeats
    if first in named or (is_coded and meanings[first] == UNKNOWN):
        yield first
    if first.is_named_as_id and meanings[first] in ("identifier/loyalty", "other_party/relative"):
        yield first
    yield from (column for column in columns if meanings[column] == "identifier/patient")
    yield from (column for column in named if is_own(column.words) and "type" not in column.words)
    yield from (
        column for column in columns if role_of(meanings[column]) == "identifier" and column.words[-1:] == ["sku"]
    )


def _is_anothers(column: Column, profile: Profile, others: Sequence[Profile]) -> bool:
    """Whether it holds the keys of another entity type."""
    if "".join(column.words) in GENERIC_KEYS:
        return False
    if (
        profile.kind == "person"
        and headers.nouns_in(column.words) == ["organization"]
        and "account" not in column.words
    ):
        return True
    keys = (other.roles["key"] for other in others if other.entity != profile.entity and "key" in other.roles)
    return any(column.overlap(key) >= 0.5 and (column.words == key.words or not key.is_counter) for key in keys)


def _fault(sample: Sample, columns: Sequence[Column]) -> str:
    """Why these columns are no key, or "". A key is never blank, and is repeated only where the whole row is."""
    names = [column.header for column in columns]
    keys = sample.whole_column(columns[0])
    if blank := sum(sample.whole_column(column).null_count for column in columns):
        return f"is blank in {blank:,} of {len(keys):,} rows"
    counts = pc.value_counts(keys)
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if not len(repeated):
        return ""
    batches = (batch.filter(pc.is_in(batch[names[0]], repeated)) for batch in sample.batches())
    rows = pa.concat_tables(batches, promote_options="default")
    surplus = len(rows.group_by(rows.column_names).aggregate([])) - len(rows.group_by(names).aggregate([]))
    return f"is repeated with other values in {surplus:,} of {len(keys):,} rows" if surplus else ""


def _is_about_the_row(column: Column) -> bool:
    """Unlike "Photo deleted" or "Removed from list"."""
    others = {role_of(meaning) for meaning in headers.header_meanings(column.words)} - {"deleted"}
    is_plain = others <= {"name", "organization_name", "title"} or column.mentions(["flag", "status"])
    return is_plain and "from" not in column.words


def _count_deleted(sample: Sample, column: Column) -> int | None:
    with DuckDBEngine() as engine:
        engine.register("written", pa.table({"value": sample.whole_column(column)}))
        flags = f"(select {is_deleted('value')} as flag from written)"
        [row] = engine.rows(f"select count(*) - count(flag) as unreadable, count_if(flag) as deleted from {flags}")
    return None if row["unreadable"] else int(row["deleted"] or 0)


def _holds_times(column: Column, region: str | None) -> bool:
    with DuckDBEngine() as engine:
        engine.register("written", pa.table({"value": column.values}))
        votes = engine.rows(f"select {date_vote_sql('value')} as vote, count(*) as votes from written group by 1")
        order = Votes({row["vote"]: row["votes"] for row in votes if row["vote"]}).settle(date_order_in(region))
        if order is None:
            return False
        return bool(engine.scalar(f"select count({timestamp_sql('value', order)}) from written") == len(column.values))
