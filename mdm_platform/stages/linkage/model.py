"""A model: everything learnt from the data, stored as JSON beside Parquet tables of values.

model.json holds no personal value. The tables do, each in a column named `value`.
"""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from mdm_platform.config.entities import EntityType
from mdm_platform.config.matching import Matching
from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.learning.forest import Forest
from mdm_platform.stages.linkage.mixture import weight_of
from mdm_platform.stages.linkage.recipes import recipe_for

#: Engine tables that belong to a model.
MODEL_TABLES = ("term_frequencies", "generic_values", "token_weights")


class Parameters(BaseModel):
    m: list[float]
    u: list[float]


class Model(BaseModel):
    version: int
    fingerprint: str
    """Of the settings that the model was trained under."""
    records: dict[str, int]
    """How many each source held."""
    comparisons: dict[str, Parameters] = {}
    prior: float = 0
    """Log2 odds that two random records match."""
    source_priors: dict[str, float] = {}
    """What a pair of sources, written `a:b` in sorted order, adds to the prior."""
    lookalike_priors: dict[str, float] = {}
    """Log2 odds that two random records are each sort of look-alike."""
    merge_weight: float = 0.1
    review_weight: float = -5
    notes: list[str] = []
    """What training had to correct or could not learn."""
    forest: Forest | None = None
    """What the stewards' decisions taught, where that proved better than the weights alone."""

    @property
    def size(self) -> int:
        return sum(self.records.values())

    def thresholds(self, matching: Matching) -> tuple[float, float]:
        """The weights from which records merge, and from which a pair is kept for review. The settings win."""
        merge = self.merge_weight if matching.merge_threshold is None else weight_of(matching.merge_threshold)
        review = self.review_weight if matching.review_threshold is None else weight_of(matching.review_threshold)
        return merge, min(review, merge)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "model.json").read_bytes())

    def write(self, engine: Engine, folder: Path) -> None:
        for table in MODEL_TABLES:
            engine.write(f"select * from {table}", folder / table)
        (folder / "model.json").write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def outdated(self, entity: EntityType, records: dict[str, int]) -> str | None:
        """Why this model no longer suits the project, if it does not."""
        if self.fingerprint != fingerprint(entity):
            return "the matching settings changed"
        for source, count in records.items():
            if count > 2 * self.records.get(source, 0) and (source not in self.records or count > self.size / 10):
                return "the data outgrew the model"
        return None


def read_tables(engine: Engine, folder: Path) -> None:
    for table in MODEL_TABLES:
        engine.read(table, folder / table)


def fingerprint(entity: EntityType) -> str:
    """Covers the recipe too, so that a release with other comparisons trains a new model."""
    recipe = recipe_for(entity)
    settings = [
        [(c.name, [level.label for level in c.levels]) for c in recipe.comparisons],
        [sort.name for sort in recipe.lookalikes],
        entity.kind,
        [(name, field.type, field.placeholders) for name, field in entity.compared_fields.items()],
        sorted((name, source.unique, sorted(source.columns.items())) for name, source in entity.sources.items()),
        entity.matching.model_dump(include={"method", "blocking", "max_block_size", "phonetic", "nicknames"}),
    ]
    return digest_of(settings, 16)
