"""Scores any pairs of a snapshot's records, for commands that should not wait for an index."""

from collections.abc import Sequence

import pyarrow as pa

from mdm_platform.engines.sql import names
from mdm_platform.errors import InputError
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.profiles import build_stored_features, profiles_sql
from mdm_platform.realtime.scoring import Scorer
from mdm_platform.records import Record
from mdm_platform.store import Snapshot, Store
from mdm_platform.tables import PAIR_KEYS, from_tuples

_NAMED = pa.schema([*PAIR_KEYS, ("place", pa.int64())])


def score_stored(
    store: Store, snapshot: Snapshot, entity_name: str, pairs: Sequence[tuple[Record, Record]]
) -> pa.Table:
    """A row for each pair, in order, with its keys and the columns of `scored`. Unknown records' pairs are left out."""
    basis = Basis.of(store, snapshot, entity_name)
    basis.require_matching()
    if not basis.recipe.comparisons:
        raise InputError(f"'{entity_name}' is matched by exact rules alone, so its pairs have no scores.")
    rows = [(*left, *right, place) for place, (left, right) in enumerate(pairs)]
    with store.reader(basis.settings.limits) as engine:
        engine.register("named", from_tuples(_NAMED, rows))
        engine.read("stored", basis.table("standardized"))
        engine.create("found", """
            select named.*, l._rid as left_rid, r._rid as right_rid from named
            join stored as l on l.source = left_source and l.source_id = left_id
            join stored as r on r.source = right_source and r.source_id = right_id""")  # fmt: skip
        engine.create("standardized", """
            select * from stored where _rid in (select unnest([left_rid, right_rid]) from found)""")  # fmt: skip
        build_stored_features(engine, basis)
        engine.create("profiles", profiles_sql(basis.recipe))
        left, right = (
            engine.arrow(f"select profiles.* from found join profiles on _rid = {side}_rid order by found.place")
            for side in ("left", "right")
        )
        keys = engine.arrow(f"select {names(PAIR_KEYS.names)}, left_rid, right_rid from found order by place")
        scored = Scorer(engine, basis).score(engine, left, right)
    return pa.table([*keys.columns, *scored.columns], names=[*keys.schema.names, *scored.schema.names])
