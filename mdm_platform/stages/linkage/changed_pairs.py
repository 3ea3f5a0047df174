"""Linkage for a run that follows a change. It also settles which records the later stages must look at again."""

from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.increments import PAIR, Increment, ends_of, touching, within
from mdm_platform.stages.linkage.changed_candidates import revise_candidates
from mdm_platform.stages.linkage.exact import exact_links
from mdm_platform.stages.linkage.features import features_of, register_free_mail
from mdm_platform.stages.linkage.model import read_tables
from mdm_platform.stages.linkage.scoring import prepare_scoring
from mdm_platform.stages.linkage.stage import Linkage, pairs_sql, score_candidates, summarize


def score_changes(increment: Increment, entity: EntityType, linkage: Linkage) -> dict[str, Any]:
    """Store what `score_pairs` makes, and create `disturbed`, with its rows in `former_standardized` and `disturbed_*`.

    Those are the records that have gained or lost a pair, a link or a decision, with all the others of their components
    in the parent. Every link that is new joins two of them, so they are whole components now too.
    """
    engine, recipe = increment.engine, linkage.recipe
    read_tables(engine, linkage.model_folder)
    register_free_mail(engine, recipe)
    generic = exact_links(engine, entity)
    relinked = increment.replace("exact_links", PAIR)
    by_key = revise_candidates(increment, entity, linkage)
    engine.create("seeds", f"select _rid from paired_anew union select _rid from redecided union {ends_of(relinked)}")
    engine.create("seeded", increment.earlier_rows("clusters", within("seeds")))
    members = increment.earlier_rows("clusters", "component in (select component from seeded)")
    engine.create("disturbed", f"select _rid from ({members}) as members union select _rid from seeds")
    inside = within("disturbed", *PAIR)
    earlier = increment.cut("standardized", within("disturbed"))
    engine.create("disturbed_standardized", f"""
        select * from {earlier} where not {within("changed_rids")} union all select * from changed_standardized
    """)  # fmt: skip
    engine.view("standardized", "select * from disturbed_standardized")
    former = {"scored": increment.cut("scored", inside)}
    review_weight = linkage.model.thresholds(entity.matching)[1]
    former["pairs"] = increment.recall("pairs", pairs_sql(review_weight, former["scored"], earlier))
    if engine.count("changed_rids"):
        features_of(engine, recipe, linkage.model.size, "standardized")
        prepare_scoring(engine, recipe)
        proposed = increment.whole("proposed")
        engine.create("candidates", f"select left_rid, right_rid from {proposed} where is_candidate and {inside}")
        engine.create("known_scores", f"select * from {former['scored']} where not {touching('changed_rids')}")
        score_candidates(engine, entity, linkage, "known_scores")
    else:
        for table, rows in former.items():
            engine.view(table, f"select * from {rows}")
    engine.view("disturbed_scored", "select * from scored")
    summary = summarize(engine, entity, linkage, by_key, generic)
    for count, table in (("candidate_pairs", "scored"), ("pairs", "pairs")):
        increment.replace(table, PAIR)
        summary[count] = increment.summary[count] + increment.growth(table)
    return summary | {"disturbed_records": engine.count("disturbed")}
