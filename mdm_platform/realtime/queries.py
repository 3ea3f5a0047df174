"""Prepares records for matching, with the batch's own standardizers, features and keys.

A profile is all that scoring needs of a record: its features, and how common their values are.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import md5
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.realtime.arrivals import Arrival
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.keys import blocks_sql, exclusives_of, numbered, ties_of
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.storage import Postings, Rows, write_postings, write_rows
from mdm_platform.records import Record
from mdm_platform.stages.linkage.features import (
    build_features,
    build_raw_features,
    features_sql,
    form_columns,
    name_forms,
    raw_features_sql,
)
from mdm_platform.stages.linkage.model import MODEL_TABLES, read_tables
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.standardizers.emails import free_mail_domains
from mdm_platform.standardizers.fields import standardize_record
from mdm_platform.tables import referring_column

#: Keys, each with the number of the tie or exclusive value that it belongs to.
Keys = list[tuple[int, int]]

_NOWHERE = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Query:
    arrival: Arrival
    cleaned: list[str]
    """Its comparable values."""
    profiles: pa.Table
    """Of all the records that were prepared with it."""
    place: int
    """Among those."""
    blocks: Keys = field(default_factory=list)
    sought: Keys = field(default_factory=list)
    held: Keys = field(default_factory=list)
    exclusive: Keys = field(default_factory=list)

    @property
    def record(self) -> Record:
        return Record(self.arrival.source, self.arrival.source_id or "")

    @property
    def profile(self) -> pa.Table:
        return self.profiles.slice(self.place, 1)


class Queries:
    def __init__(self, basis: Basis, folder: Path) -> None:
        self._basis = basis
        self._conventions = basis.conventions
        self._model_values = _ModelValues(folder)
        self._raw_sql = raw_features_sql(basis.recipe)
        whole = replace(basis.recipe, name_forms=[])
        plain = replace(whole, identifying={}, dates=[])
        self._features_sql = [features_sql(recipe, basis.model.size) for recipe in (whole, plain)]
        self._profile_columns = Rows(folder / "profiles").schema.names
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
        read = self._raw_sql + self._keys_sql
        stored = Rows(folder / "standardized").table.schema
        self._row = pa.struct(
            [column for column in stored if re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", read)]
        )

    def prepare(self, engine: PreparedEngine, arrivals: Sequence[Arrival]) -> list[Query]:
        rows = [self._standardize(rid, arrival) for rid, arrival in enumerate(arrivals)]
        engine.register("standardized", pa.Table.from_struct_array(pa.array(rows, self._row)))
        self._build_raw_features(engine, rows)
        self._model_values.register(engine, engine.table("raw_features"))
        self._build_features(engine)
        profiles = self._profiles(engine)
        queries = [Query(one, _cleaned(rows[n]), profiles, n) for n, one in enumerate(arrivals)]
        keys = engine.arrow(self._keys_sql).to_pydict()
        # Sorted, so that a record's keys are in one order however many others came with it.
        for rid, role, number, key in sorted(zip(keys["_rid"], keys["role"], keys["number"], keys["key"], strict=True)):
            getattr(queries[rid], role).append((number, key))
        return queries

    def _build_raw_features(self, engine: PreparedEngine, rows: list[dict[str, Any]]) -> None:
        """The batch's `build_raw_features`, with only those of the thousands of free mail domains that matter here."""
        domains = {domain for row in rows for value in _cleaned(row) for domain in value.split("@")[1:]}
        free = pa.array(domains & free_mail_domains(), pa.string())
        engine.register("free_mail_domains", pa.table({"value": free}))
        engine.create("raw_features", self._raw_sql)

    def _build_features(self, engine: PreparedEngine) -> None:
        """The batch's `build_features`, with only the joins that these records need, as joins are slow."""
        recipe, features = self._basis.recipe, engine.table("raw_features")
        # Most records have no generic value, and no second email or phone.
        several = [features[one] for one in recipe.identifying.values() if one]
        is_plain = not len(engine.table("generic_values")) and all(one.null_count == len(one) for one in several)
        if recipe.vectors or recipe.weighed_words or not is_plain:
            features = engine.arrow(self._features_sql[is_plain])
        for feature in recipe.name_forms:
            forms = name_forms(pa.record_batch({"value": features[feature].combine_chunks()}))
            for column, form in form_columns(feature).items():
                features = features.append_column(column, forms[form])
        engine.register("features", features)

    def _profiles(self, engine: PreparedEngine) -> pa.Table:
        """What `profiles_sql` gives, without its joins, which would take a third of a match's time."""
        counted = engine.table("term_frequencies").to_pydict()
        known = dict(zip(zip(counted["feature"], counted["value"], strict=True), counted["frequency"], strict=True))
        features = engine.table("features")
        features = features.sort_by("_rid").combine_chunks() if len(features) > 1 else features
        frequencies = {
            f"tf_{feature}": pa.array(
                [known.get((feature, value)) for value in features[feature].to_pylist()], pa.float64()
            )
            for feature in self._counted
        }
        columns = dict(zip(features.schema.names, features.columns, strict=True)) | frequencies
        return pa.table({column: columns[column] for column in self._profile_columns})

    def _standardize(self, rid: int, arrival: Arrival) -> dict[str, Any]:
        row = standardize_record(self._basis.entity, self._conventions, arrival.source, arrival.values)
        row |= {referring_column(target): key for target, key in arrival.references.items()}
        return row | {"_rid": rid, "source": arrival.source, "source_id": arrival.source_id}


def _cleaned(row: dict[str, Any]) -> list[str]:
    return [value for column, value in row.items() if isinstance(value, str) and column.endswith("__clean")]


def write_model_values(engine: DuckDBEngine, folder: Path) -> None:
    for table in MODEL_TABLES:
        write_rows(engine, f"select * from {table} order by feature, value", folder / table)
        numbered = f"select value, row_number() over (order by feature, value) - 1 as _position from {table}"
        keyed = f"select ('0x' || left(md5(value), 16))::ubigint as key, _position from ({numbered})"
        write_postings(engine, keyed, folder / f"{table}_by_value")


class _ModelValues:
    """The model's tables, by value. They grow with the data, so a match is given only the rows for its own values."""

    def __init__(self, folder: Path) -> None:
        self._tables = {table: (Rows(folder / table), Postings(folder / f"{table}_by_value")) for table in MODEL_TABLES}

    def register(self, engine: Engine, features: pa.Table) -> None:
        """Give the engine the model's tables, as far as they speak of any text in these rows."""
        texts = {value for column in features.columns for value in _texts(column.to_pylist())}
        keys = [int(md5(value.encode(), usedforsecurity=False).hexdigest()[:16], 16) for value in texts]
        for table, (rows, postings) in self._tables.items():
            engine.register(table, rows.take(np.concatenate([_NOWHERE, *postings.find(keys)])))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def profiles_sql(recipe: Recipe) -> str:
    """Over `features`."""
    counted = recipe.counted
    frequencies = "".join(f", tf_{feature}.frequency as tf_{feature}" for feature in counted)
    joins = " ".join(
        f"left join (select value, frequency from term_frequencies where feature = '{feature}') as tf_{feature} "
        f"on tf_{feature}.value = features.{feature}"
        for feature in counted
    )
    return f"select features.*{frequencies} from features {joins}"


def build_stored_features(engine: Engine, basis: Basis) -> None:
    """Create `features` from `standardized`, with the whole of the model's tables."""
    read_tables(engine, basis.model_folder)
    build_raw_features(engine, basis.recipe)
    build_features(engine, basis.recipe, basis.model.size)
