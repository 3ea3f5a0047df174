"""Runs linkage for one entity type: features, candidates, a model, scores and exact links."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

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
from mdm_platform.stages.linkage.scoring import PairScorer, prepare_scoring, scored_schema
from mdm_platform.stages.linkage.training import train
from mdm_platform.stages.linkage.wording import learn_wording
from mdm_platform.tables import from_tuples

#: The tables that a snapshot keeps.
STORED = ("scored", "pairs", "exact_links", "blocks", "proposed")

_BY_KEY = pa.schema([("key", pa.string()), ("pairs", pa.int64())])


@dataclass(frozen=True)
class Linkage:
    """A model, with the recipe that it was trained for."""

    recipe: Recipe
    model: Model
    model_folder: Path
    merge_weight: float
    trained: bool = False
    summary: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entity: EntityType, folder: Path) -> Self:
        model = Model.read(folder)
        return cls(recipe_for(entity, model.wording), model, folder, model.thresholds(entity.matching)[0])


def choose_model(
    engine: Engine, entity: EntityType, *, stored: Path | None, folder: Path, retrain: bool = False
) -> Linkage:
    """Keep the latest `stored` model, or train one into `folder` from `standardized` and `decided_pairs`.

    Training leaves `features` and the tables of blocking in the engine, which `score_pairs` would otherwise make again.
    """
    counts = engine.rows("select source, count(*) as records from standardized group by source order by source")
    records = {row["source"]: row["records"] for row in counts}
    latest = Model.read(stored) if stored else None
    reason = "it was asked for" if retrain else latest.outdated(entity, records) if latest else "there was no model"
    if reason:
        model = Model(version=latest.version + 1 if latest else 1, fingerprint=fingerprint(entity), records=records)
        model.wording = learn_wording(engine, entity, records)
        recipe = recipe_for(entity, model.wording)
        build_raw_features(engine, recipe)
        learn_frequencies(engine, recipe, model.size)
        _prepare(engine, entity, recipe, model)
        engine.number("ranks", "select _rid from features", order_by=["_rid"], column="rank")
        model = train(engine, entity, recipe, model)
        model = teach(engine, entity, recipe, model, expected=retrain or bool(latest and latest.forest))
        engine.drop("ranks")
        model.write(engine, folder)
    chosen = Linkage.of(entity, stored if stored and not reason else folder)
    summary = {"model_version": chosen.model.version, "trained_because": reason, "training_notes": chosen.model.notes}
    return replace(chosen, trained=bool(reason), summary=summary)


def score_pairs(engine: Engine, entity: EntityType, linkage: Linkage) -> dict[str, Any]:
    """Create the tables in `STORED` from `standardized`."""
    recipe, model = linkage.recipe, linkage.model
    if not (linkage.trained and engine.has("features", "candidates", "pairs_by_key", "blocks")):
        read_tables(engine, linkage.model_folder)
        build_raw_features(engine, recipe, kept=False)
        _prepare(engine, entity, recipe, model)
    score_candidates(engine, entity, linkage)
    generic = exact_links(engine, entity)
    by_key = {row["key"]: row["pairs"] for row in engine.rows("select * from pairs_by_key")}
    engine.drop("pairs_by_key")
    return summarize(engine, entity, linkage, by_key, generic)


def score_candidates(engine: Engine, entity: EntityType, linkage: Linkage, known: str | None = None) -> None:
    """Create `scored` and `pairs` from `features` and `candidates`. A table of `known` scores spares Splink those."""
    recipe, (merge_weight, review_weight) = linkage.recipe, linkage.model.thresholds(entity.matching)
    engine.register("no_scores", scored_schema(recipe).empty_table())
    parts, scorer = ["no_scores"], PairScorer(engine, recipe, linkage.model) if recipe.comparisons else None
    _add_scores(engine, scorer, parts, known)
    find_cross_checks(engine, merge_weight, entity.unique_sources, graded=recipe.graded is not None)
    _add_scores(engine, scorer, parts, known)
    engine.create("pairs", pairs_sql(review_weight))
    engine.drop("features", "candidates")


def summarize(
    engine: Engine, entity: EntityType, linkage: Linkage, by_key: dict[str, int], generic: dict[str, int]
) -> dict[str, Any]:
    """`by_key` has the pairs that each key proposed, and `generic` the values that each exact rule set aside."""
    merge_weight, review_weight = linkage.model.thresholds(entity.matching)
    return {
        "candidate_pairs": engine.count("scored"),
        "pairs": engine.count("pairs"),
        "exact_links": engine.count("exact_links"),
        "pairs_by_key": dict(sorted(by_key.items())),
        "generic_values": _generic_counts(engine, linkage.recipe) | {rule: n for rule, n in generic.items() if n},
        "merge_threshold": round(1 / (1 + 2**-merge_weight), 4),
        "review_threshold": round(1 / (1 + 2**-review_weight), 4),
    }


def link(engine: Engine, entity: EntityType, *, model: Path | None, scratch: Path, retrain: bool = False) -> Linkage:
    """Both steps at once: choose a model, and score the pairs with it."""
    chosen = choose_model(engine, entity, stored=model, folder=scratch / "model", retrain=retrain)
    return replace(chosen, summary=chosen.summary | score_pairs(engine, entity, chosen))


def _prepare(engine: Engine, entity: EntityType, recipe: Recipe, model: Model) -> None:
    build_features(engine, recipe, model.size)
    prepare_scoring(engine, recipe)
    by_key = find_candidates(engine, recipe, model.size, entity.matching.max_block_size, entity.unique_sources)
    engine.register("pairs_by_key", from_tuples(_BY_KEY, by_key.items()))


def _add_scores(engine: Engine, scorer: PairScorer | None, parts: list[str], known: str | None) -> None:
    """Add tables with the scores of `candidates` to `parts`, and name their union `scored`."""
    if known:
        parts.append(f"scored_{len(parts)}")
        engine.create(parts[-1], f"select * from {known} semi join candidates using (left_rid, right_rid)")
        engine.create("candidates", f"select * from candidates anti join {known} using (left_rid, right_rid)")
    if scorer and engine.count("candidates"):
        parts.append(f"scored_{len(parts)}")
        scorer.score("candidates", parts[-1])
    engine.view("scored", " union all ".join(f"select * from {part}" for part in parts))


def pairs_sql(review_weight: float, scored: str = "scored", standardized: str = "standardized") -> str:
    return f"""
        select l.source as left_source, l.source_id as left_id, r.source as right_source, r.source_id as right_id,
            s.probability, s.weight, s.left_rid, s.right_rid
        from {scored} as s
        join {standardized} as l on l._rid = s.left_rid join {standardized} as r on r._rid = s.right_rid
        where s.weight >= {review_weight}"""


def _generic_counts(engine: Engine, recipe: Recipe) -> dict[str, int]:
    labels = {comparison.name: comparison.label for comparison in recipe.comparisons}
    counts = engine.rows("select feature, count(*) as found from generic_values group by feature order by feature")
    return {labels.get(row["feature"], row["feature"]): row["found"] for row in counts}
