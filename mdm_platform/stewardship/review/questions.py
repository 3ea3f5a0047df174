"""Questions for a steward to answer in a file, from the current snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.linkage.learning.one_to_one import weigh_rivals
from mdm_platform.stewardship.decisions import rulings_in_force
from mdm_platform.stewardship.review.choosing import Question, choose
from mdm_platform.stewardship.review.doubts import exclusive_sql
from mdm_platform.store import Store
from mdm_platform.tables import PAIR_KEYS, from_tuples

_ASKED = pa.schema([*PAIR_KEYS, ("probability", pa.float64()), ("place", pa.int64())])


def next_pairs(project: Project, store: Store, entity_name: str, count: int) -> list[Question]:
    """Fewer than `count` only if no more compared pairs are left that the decisions do not settle."""
    with _opened(store, entity_name) as (engine, _):
        return choose(engine, rulings_in_force(store, project, entity_name), count)


def questions_table(project: Project, store: Store, entity_name: str, count: int) -> pa.Table:
    """The next pairs with their values side by side, and a blank `decision` for `mdm decide --file`."""
    with _opened(store, entity_name) as (engine, basis):
        questions = choose(engine, rulings_in_force(store, project, entity_name), count)
        return side_by_side(engine, basis, questions)


def side_by_side(engine: Engine, basis: Basis, questions: Sequence[Question]) -> pa.Table:
    """In the order given, with the values of `standardized`. A pair with a record that is not there is left out."""
    rows = [
        (*left, *right, None if chance is None else round(chance, 4), place)
        for place, (left, right, chance) in enumerate(questions)
    ]
    engine.register("asked", from_tuples(_ASKED, rows))
    values = ", ".join(
        f"{side[0]}.{name(field)} as {name(_heading(side, field))}"
        for field in basis.entity.fields
        for side in ("left", "right")
    )
    return engine.arrow(f"""
        select a.left_source, a.left_id, a.right_source, a.right_id, a.probability, {values},
            cast(null as varchar) as decision
        from asked as a
        join standardized as l on l.source = a.left_source and l.source_id = a.left_id
        join standardized as r on r.source = a.right_source and r.source_id = a.right_id
        order by a.place""")


def _heading(side: str, field: str) -> str:
    """A field named `id` must not pass for the record's key."""
    return f"{side}_{field}_value" if field.lower() in ("id", "source") else f"{side}_{field}"


@contextmanager
def _opened(store: Store, entity_name: str) -> Iterator[tuple[Engine, Basis]]:
    basis = Basis.of(store, store.snapshots.get(), entity_name)
    with store.reader(basis.settings.limits) as engine:
        basis.read(engine, "scored", "crosswalk", "standardized")
        weigh_rivals(engine, basis.entity, "scored", "crosswalk", basis.model.merge_weight)
        engine.view("exclusive", exclusive_sql(basis))
        yield engine, basis
