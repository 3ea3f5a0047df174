"""Carries scores over from the last snapshot. A score depends only on its two records and the model."""

from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import names
from mdm_platform.stages.linkage.model import MODEL_TABLES, Model
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.tables import TableFinder


def sign_records(engine: Engine, recipe: Recipe, model: Model) -> None:
    """Create `signatures`: for each record, a hash of everything that its scores depend on.

    Where another engine or release hashes otherwise, nothing is found to reuse, and nothing goes wrong.
    """
    # Erasure deletes rows from a model's tables and leaves its version alone.
    basis = (repr(recipe), model.model_dump_json(), [engine.count(table) for table in MODEL_TABLES])
    stamp = digest_of(basis, 12)
    values = ", ".join(["f.source", *(f"f.{feature}" for feature in recipe.features)])
    vectors = "".join(f", f.{vector}_codes" for vector in recipe.vectors)
    engine.create("signatures", f"""
        select f._rid, hash('{stamp}', s.source_id, {values}{vectors}) as signature
        from features as f join standardized as s on s._rid = f._rid""")  # fmt: skip


def find_reusable(engine: Engine, previous: TableFinder) -> bool:
    """Create `reusable`, the earlier scores that still hold, under this run's `_rid`s."""
    signatures, scored = previous("signatures"), previous("scored")
    if not signatures or not scored:
        return False
    engine.read("earlier_signatures", signatures)
    engine.read("earlier_scored", scored)
    if engine.schema("earlier_signatures") != engine.schema("signatures"):
        return False
    engine.create("unchanged", """
        select e._rid as earlier, s._rid from earlier_signatures as e
        join signatures as s on s.signature = e.signature""")  # fmt: skip
    if not engine.count("unchanged"):
        return False
    evidence = names(engine.schema("earlier_scored").names[2:], "e")
    engine.view("reusable", f"""
        select l._rid as left_rid, r._rid as right_rid, {evidence} from earlier_scored as e
        join unchanged as l on l.earlier = e.left_rid join unchanged as r on r.earlier = e.right_rid""")  # fmt: skip
    return True


def take_reusable(engine: Engine, table: str) -> str:
    """Move the candidates that have a reusable score to a table, and return the query for their scores."""
    evidence = names(engine.schema("reusable").names[2:], "r")
    engine.create(table, f"""
        select c.left_rid, c.right_rid, {evidence} from candidates as c
        left join reusable as r on r.left_rid = c.left_rid and r.right_rid = c.right_rid""")  # fmt: skip
    engine.create("candidates", f"select left_rid, right_rid from {table} where weight is null")
    return f"select * from {table} where weight is not null"
