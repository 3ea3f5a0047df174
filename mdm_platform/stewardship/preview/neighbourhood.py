"""Cuts a snapshot down to the records whose clusters a decision can change."""

from collections.abc import Collection, Iterable

import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record
from mdm_platform.stages.linkage.cross_checks import REACH
from mdm_platform.standardizers.fields import standardize_record
from mdm_platform.stewardship.decisions.rulings import Pair
from mdm_platform.tables import PAIR_KEYS, RECORD_KEYS, from_tuples

#: A neighbourhood stops growing once it has this many records.
_MOST_RECORDS = 2000


def open_neighbourhood(
    engine: Engine,
    basis: Basis,
    merge_weight: float,
    *,
    around: Collection[Record],
    matches: Iterable[Pair],
    admitted: Collection[Record],
) -> bool:
    """Creates `standardized`, `records`, `scored` and `exact_links` for the records that links tie to these.

    Clustering never looks beyond such a set, so it gives the same clusters here as on the whole snapshot.
    Returns False if the set was cut short.
    """
    for table in ("standardized", "crosswalk", "scored", "links", "pending"):
        engine.read(f"stored_{table}", basis.table(table))
    _read_exact_links(engine, basis)
    engine.register("named", from_tuples(RECORD_KEYS, around))
    engine.register("let_in", from_tuples(RECORD_KEYS, {*around, *admitted}))
    engine.register("matched", from_tuples(PAIR_KEYS, [(*left, *right) for left, right in matches]))
    # A waiting record will be younger than every published one.
    engine.create("newcomers", """
        select * replace (_rid + (select coalesce(max(_rid), 0) from stored_crosswalk) as _rid)
        from stored_pending semi join let_in using (source, source_id)""")  # fmt: skip
    is_whole = _gather(engine, merge_weight)
    inside = "left_rid in (select _rid from near) and right_rid in (select _rid from near)"
    for table in ("scored", "exact_links"):
        engine.create(table, f"select * from stored_{table} where {inside}")
    engine.create("standardized", "select * from stored_standardized semi join near using (_rid)")
    _add_newcomers(engine, basis)
    _list_records(engine)
    return is_whole


def _read_exact_links(engine: Engine, basis: Basis) -> None:
    """A snapshot that does not keep its exact links still has those that lie within its entities."""
    if basis.snapshot.has(basis.name, "exact_links"):
        engine.read("stored_exact_links", basis.table("exact_links"))
    else:
        ruled = "stored_links where reason not in ('model', 'steward')"
        engine.view("stored_exact_links", f"select left_rid, right_rid, reason as rule from {ruled}")


def _gather(engine: Engine, merge_weight: float) -> bool:
    """Creates `near`, by following links outwards from the named records. Entities always come whole."""
    engine.view("everyone", """
        select _rid, source, source_id from stored_crosswalk
        union all select _rid, source, source_id from newcomers""")  # fmt: skip
    engine.create("matched_rids", """
        select l._rid as left_rid, r._rid as right_rid from matched
        join everyone as l on l.source = left_source and l.source_id = left_id
        join everyone as r on r.source = right_source and r.source_id = right_id""")  # fmt: skip
    engine.create("near", "select _rid from everyone semi join named using (source, source_id)")
    size = 0
    while size < (size := engine.count("near")):
        if size > _MOST_RECORDS:
            return False
        engine.create("near", f"""
            with ties as (
                select left_rid, right_rid from stored_scored where weight >= {merge_weight - REACH}
                union all select left_rid, right_rid from stored_exact_links
                union all select left_rid, right_rid from matched_rids),
            reached as (
                select _rid from near
                union select unnest([left_rid, right_rid]) from ties
                where left_rid in (select _rid from near) or right_rid in (select _rid from near))
            select _rid from reached
            union select _rid from stored_crosswalk
            where entity_id in (select entity_id from stored_crosswalk semi join reached using (_rid))""")  # fmt: skip
    return True


def _add_newcomers(engine: Engine, basis: Basis) -> None:
    """No run has standardized or scored a waiting record. Only decisions tie it to others here."""
    if waiting := engine.rows("select * from newcomers semi join near using (_rid)"):
        rows = [row | standardize_record(basis.entity, basis.conventions, row["source"], row) for row in waiting]
        engine.register("newcomers", pa.Table.from_pylist(rows, engine.schema("standardized")))
        engine.create("standardized", "select * from standardized union all select * from newcomers")


def _list_records(engine: Engine) -> None:
    """`records` also holds their ancestors, since a record is kept apart from all that lie above it."""
    if "_parent" not in engine.schema("standardized").names:
        engine.create("records", "select source, source_id from standardized")
        return
    engine.create("records", """
        with recursive line as (
            select source, source_id, _parent from standardized
            union select above.source, above.source_id, above._parent
            from line join stored_standardized as above
                on above.source = line.source and above.source_id = line._parent)
        select * from line""")  # fmt: skip
