"""A model: everything learnt from the data, stored as JSON beside Parquet tables of values.

model.json holds no personal value. The tables do, each in a column named `value`.
"""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from mdm_platform.config.entities import EntityType
from mdm_platform.config.matching import Matching
from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.stages.linkage import priors
from mdm_platform.stages.linkage.learning.forest import Forest
from mdm_platform.stages.linkage.mixture import weight_of
from mdm_platform.stages.linkage.recipe import Wording
from mdm_platform.stages.linkage.recipes import recipe_for
from mdm_platform.standardizers import vocabulary

#: Engine tables that belong to a model.
MODEL_TABLES = ("term_frequencies", "generic_values", "token_weights")


class Parameters(BaseModel):
    m: list[float]
    u: list[float]


class Findings(BaseModel):
    """What training measured, for people to read. Scores do not depend on it."""

    source_duplicates: dict[str, float] = {}
    """For each source, the matching pairs within it for each of its records."""
    shared_names: int | None = None
    """Pairs of records with one name."""
    chance_names: int | None = None
    """How many such pairs the frequencies of given and family names would give."""
    second_values: dict[str, float] = {}
    """For each kind of identifying value, the share of matches that hold two different ones."""
    lookalikes: dict[str, float] = {}
    """Pairs of each sort of look-alike, for each match."""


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
    source_bonuses: dict[str, float] = {}
    """For two sources without duplicates: the bits that a pair gains if neither record has a match in the other's."""
    wording: Wording = Wording()
    findings: Findings = Findings()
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
            return "the matcher or its settings changed"
        for source, count in records.items():
            if count > 2 * self.records.get(source, 0) and (source not in self.records or count > self.size / 10):
                return "the data outgrew the model"
        return None


def read_tables(engine: Engine, folder: Path) -> None:
    for table in MODEL_TABLES:
        engine.read(table, folder / table)


def fingerprint(entity: EntityType) -> str:
    """Of all that a score depends on besides the data: the settings, the recipe, the priors and the vocabularies."""
    entity = _under_first_names(entity)
    cleaning = {"type", "placeholders", "clean", "map"}
    basis = [
        repr(recipe_for(entity)),
        [(name, field.model_dump(include=cleaning)) for name, field in entity.compared_fields.items()],
        sorted((name, source.unique, sorted(source.columns.items())) for name, source in entity.sources.items()),
        entity.matching.max_block_size,
        _data_files(),
    ]
    return digest_of(basis, 16)


def _under_first_names(entity: EntityType) -> EntityType:
    """Renaming a field or a source changes no score."""
    fields = {name: field.renamed_from or name for name, field in entity.fields.items()}
    first = {name: source.renamed_from or name for name, source in entity.sources.items()}
    # A source of another type is known by the first column that refers to it.
    referring = sorted((first[n], column, to) for n, s in entity.sources.items() for column, to in s.references.items())
    targets = {target: f"{name} {column}" for name, column, target in reversed(referring)} | first
    sources = {
        first[name]: source.model_copy(
            update={
                "columns": {fields[field]: column for field, column in source.columns.items()},
                "references": {column: targets[target] for column, target in source.references.items()},
            }
        )
        for name, source in entity.sources.items()
    }
    matching = {
        "blocking": [[fields[field] for field in rule] for rule in entity.matching.blocking],
        "comparisons": [comparison.renaming(fields) for comparison in entity.matching.comparisons],
    }
    renamed = {fields[name]: field for name, field in entity.fields.items()}
    return entity.model_copy(
        update={"fields": renamed, "sources": sources, "matching": entity.matching.model_copy(update=matching)}
    )


@cache
def _data_files() -> str:
    """Comments are left out, so that rewording one trains no model."""
    found = [file for package in (priors, vocabulary) for file in files(package).iterdir()]
    read = {file.name: file.read_text("utf-8") for file in found if file.name.endswith(".toml")}
    return digest_of([tomllib.loads(read[name]) for name in sorted(read) if name != "headers.toml"], 16)
