"""Hands the decisions in force to a run, as tables."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from mdm_platform import tables
from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import names
from mdm_platform.stewardship.decisions.contradictions import broken_no_matches, contradiction
from mdm_platform.stewardship.decisions.log import rulings_in_force
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.store import Store

_BEARERS = tables.OVERRIDES.append(pa.field("place", pa.int64()))


def register_rulings(engine: Engine, store: Store, project: Project, entity_name: str, up_to: int) -> None:
    """Creates `decided_pairs`, `primaries`, `admitted` and `moved`. Call `place_overrides` once records are staged."""
    rulings = rulings_in_force(store, project, entity_name, up_to)
    for broken in broken_no_matches(rulings):
        raise contradiction(rulings, broken, opening="The decisions cannot all hold", logged_up_to=up_to)
    pairs = [(*left, *right, verdict, entry.sequence) for (left, right), verdict, entry in rulings.pairs.values()]
    engine.register("decided_pairs", tables.from_tuples(tables.DECIDED_PAIRS, pairs))
    engine.register(
        "primaries", tables.from_tuples(tables.PRIMARIES, [(*record, at) for record, at in rulings.primaries.items()])
    )
    engine.register("admitted", tables.from_tuples(tables.RECORD_KEYS, rulings.admitted))
    engine.register("moved", tables.from_tuples(tables.RECORD_KEYS, rulings.moved))
    engine.register("_override_bearers", tables.from_tuples(_BEARERS, _bearers(rulings)))


def place_overrides(engine: Engine) -> None:
    """Creates `overrides`, with each on the first of its possible bearers that is among `records`."""
    engine.create(
        "overrides",
        f"""
        with live_bearers as (
            select bearers.*, row_number() over (partition by bearers.sequence order by bearers.place) as turn
            from _override_bearers bearers
            join records on records.source = bearers.source and records.source_id = bearers.source_id
        )
        select {names(tables.OVERRIDES.names)} from live_bearers where turn = 1
        """,
    )


def _bearers(rulings: Rulings) -> Iterable[tuple[Any, ...]]:
    for entry, override in rulings.overrides:
        bearers = rulings.bearers(entry, override)
        terms = override.field, override.value, override.replaced, override.until_changed, entry.sequence
        yield from ((*record, *terms, place) for place, record in enumerate(bearers))
