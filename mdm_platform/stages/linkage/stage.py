"""Runs linkage for one entity type: features, candidates, a model, scores and exact links."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.blocking import find_candidates
from mdm_platform.stages.linkage.cross_checks import find_cross_checks
from mdm_platform.stages.linkage.exact import exact_links
from mdm_platform.stages.linkage.features import build_features, build_raw_features
from mdm_platform.stages.linkage.frequencies import learn_frequencies
from mdm_platform.stages.linkage.learning.teaching import teach
from mdm_platform.stages.linkage.model import Model, fingerprint, read_tables
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.recipes import recipe_for
from mdm_platform.stages.linkage.reuse import find_reusable, sign_records, take_reusable
from mdm_platform.stages.linkage.scoring import prepare_scoring, score, scored_schema
from mdm_platform.stages.linkage.training import train
from mdm_platform.tables import TableFinder

#: The tables that a snapshot keeps.
STORED = ("scored", "pairs", "signatures")


@dataclass(frozen=True)
class Linkage:
    recipe: Recipe
    model: Model
    model_folder: Path
    trained: bool
    merge_weight: float
    summary: dict[str, Any]


def link(
    engine: Engine,
    entity: EntityType,
    *,
    model: Path | None,
    scratch: Path,
    previous: TableFinder | None = None,
    retrain: bool = False,
) -> Linkage:
    """Create `scored`, `pairs` and `exact_links` from `standardized`. Training reads `decided_pairs` too.

    `model` is the latest stored model, which is used unless it is outdated or `retrain` is set.
    """
    recipe = recipe_for(entity)
    counts = engine.rows("select source, count(*) as records from standardized group by source")
    records = {row["source"]: row["records"] for row in sorted(counts, key=lambda row: row["source"])}
    stored = Model.read(model) if model else None
    reason = "it was asked for" if retrain else stored.outdated(entity, records) if stored else "there was no model"
    unique = entity.unique_sources

    build_raw_features(engine, recipe, kept=bool(reason))
    if model and stored and not reason:
        current, folder = stored, model
        read_tables(engine, folder)
    else:
        current = Model(version=stored.version + 1 if stored else 1, fingerprint=fingerprint(entity), records=records)
        folder = scratch / "model"
        learn_frequencies(engine, recipe, current.size)
    build_features(engine, recipe, current.size)
    prepare_scoring(engine, recipe)
    by_key = find_candidates(engine, recipe, current.size, entity.matching.max_block_size, unique)
    if reason:
        current = train(engine, entity, recipe, current)
        current = teach(engine, entity, recipe, current, expected=retrain or bool(stored and stored.forest))
        current.write(engine, folder)

    merge_weight, review_weight = current.thresholds(entity.matching)
    sign_records(engine, recipe, current)
    reusing = previous is not None and find_reusable(engine, previous)
    engine.register("no_scores", scored_schema(recipe).empty_table())
    parts = ["select * from no_scores"]
    _score_candidates(engine, recipe, current, parts, reusing=reusing)
    find_cross_checks(engine, merge_weight, unique, graded=recipe.graded is not None)
    _score_candidates(engine, recipe, current, parts, reusing=reusing)
    engine.create("pairs", _pairs_sql(review_weight))
    generic = exact_links(engine, entity)
    summary = {
        "model_version": current.version,
        "trained_because": reason,
        "training_notes": current.notes,
        "candidate_pairs": engine.count("scored"),
        "pairs": engine.count("pairs"),
        "exact_links": engine.count("exact_links"),
        "pairs_by_key": by_key,
        "generic_values": _generic_counts(engine, recipe) | {rule: count for rule, count in generic.items() if count},
        "merge_threshold": round(1 / (1 + 2**-merge_weight), 4),
        "review_threshold": round(1 / (1 + 2**-review_weight), 4),
    }
    engine.drop("features", "candidates", "reusable", "unchanged")
    return Linkage(recipe, current, folder, bool(reason), merge_weight, summary)


def _score_candidates(engine: Engine, recipe: Recipe, model: Model, parts: list[str], *, reusing: bool) -> None:
    """Add queries for the scores of `candidates` to `parts`, and name their union `scored`."""
    if reusing:
        parts.append(take_reusable(engine, f"scored_{len(parts)}"))
    if recipe.comparisons and engine.count("candidates"):
        score(engine, recipe, model, "candidates", table := f"scored_{len(parts)}")
        parts.append(f"select * from {table}")
    engine.view("scored", " union all ".join(parts))


def _pairs_sql(review_weight: float) -> str:
    return f"""
        select l.source as left_source, l.source_id as left_id, r.source as right_source, r.source_id as right_id,
            s.probability, s.weight, s.left_rid, s.right_rid
        from scored as s
        join standardized as l on l._rid = s.left_rid join standardized as r on r._rid = s.right_rid
        where s.weight >= {review_weight}"""


def _generic_counts(engine: Engine, recipe: Recipe) -> dict[str, int]:
    labels = {comparison.name: comparison.label for comparison in recipe.comparisons}
    counts = engine.rows("select feature, count(*) as found from generic_values group by feature order by feature")
    return {labels.get(row["feature"], row["feature"]): row["found"] for row in counts}
