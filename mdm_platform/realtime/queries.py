"""Prepares records for matching, with the batch's own standardizers, features and keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from mdm_platform.realtime.arrivals import Arrival
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.keys import blocks_sql, exclusives_of, numbered, ties_of
from mdm_platform.realtime.model_values import ModelValues
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.rows import Rows
from mdm_platform.stages.linkage.features import build_raw_features, features_sql, name_forms, raw_features_sql
from mdm_platform.standardizers.fields import standardize_record
from mdm_platform.tables import referring_column

#: Keys, each with the number of the tie or exclusive value that it belongs to.
Keys = list[tuple[int, int]]


@dataclass(frozen=True)
class Query:
    arrival: Arrival
    cleaned: list[str]
    """Its comparable values."""
    profile: pa.Table
    blocks: Keys = field(default_factory=list)
    sought: Keys = field(default_factory=list)
    held: Keys = field(default_factory=list)
    exclusive: Keys = field(default_factory=list)


class Queries:
    def __init__(self, basis: Basis, folder: Path) -> None:
        self._basis = basis
        self._conventions = basis.conventions
        self._model_values = ModelValues(folder)
        self._counted = basis.recipe.counted
        ties = ties_of(basis.entity)
        roles = {
            "blocks": [blocks_sql(basis)],
            "sought": [tie.sought for tie in ties],
            "held": [tie.held for tie in ties],
            "exclusive": [exclusive.held for exclusive in exclusives_of(basis)],
        }
        self._keys_sql = " union all ".join(
            f"select '{role}' as role, * from ({numbered(queries)})" for role, queries in roles.items() if queries
        )
        # Every column costs time in every statement, and many are never compared.
        read = raw_features_sql(basis.recipe) + self._keys_sql
        stored = Rows(folder / "standardized").table.schema
        self._row = pa.struct(
            [column for column in stored if re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", read)]
        )

    def prepare(self, engine: PreparedEngine, arrivals: Sequence[Arrival]) -> list[Query]:
        recipe = self._basis.recipe
        rows = [self._standardize(rid, arrival) for rid, arrival in enumerate(arrivals)]
        engine.register("standardized", pa.Table.from_struct_array(pa.array(rows, self._row)))
        build_raw_features(engine, recipe)
        self._model_values.register(engine, engine.table("raw_features"))
        self._build_features(engine)
        profiles = self._profiles(engine)
        queries = [Query(one, _cleaned(rows[n]), profiles.slice(n, 1)) for n, one in enumerate(arrivals)]
        for row in engine.rows(self._keys_sql):
            getattr(queries[row["_rid"]], row["role"]).append((row["number"], row["key"]))
        return queries

    def _build_features(self, engine: PreparedEngine) -> None:
        """The batch's `build_features`, less its statement for distinct names, which is slow for so few."""
        recipe, raw = self._basis.recipe, engine.table("raw_features")
        if recipe.name_forms:
            names = {name for feature in recipe.name_forms for name in raw[feature].to_pylist() if name is not None}
            forms = name_forms(pa.record_batch({"value": pa.array(names, pa.string())}))
            engine.register("name_forms", pa.Table.from_batches([forms]))
        engine.create("features", features_sql(recipe, self._basis.model.size))

    def _profiles(self, engine: PreparedEngine) -> pa.Table:
        """What `profiles_sql` gives, without its joins, which would take a third of a match's time."""
        known = {
            (row["feature"], row["value"]): row["frequency"] for row in engine.table("term_frequencies").to_pylist()
        }
        features = engine.table("features")
        features = features.sort_by("_rid") if len(features) > 1 else features
        frequencies = {
            f"tf_{feature}": pa.array(
                [known.get((feature, value)) for value in features[feature].to_pylist()], pa.float64()
            )
            for feature in self._counted
        }
        return pa.table(dict(zip(features.schema.names, features.columns, strict=True)) | frequencies)

    def _standardize(self, rid: int, arrival: Arrival) -> dict[str, Any]:
        row = standardize_record(self._basis.entity, self._conventions, arrival.source, arrival.values)
        row |= {referring_column(target): key for target, key in arrival.references.items()}
        return row | {"_rid": rid, "source": arrival.source, "source_id": arrival.source_id}


def _cleaned(row: dict[str, Any]) -> list[str]:
    return [value for column, value in row.items() if value and column.endswith("__clean")]
