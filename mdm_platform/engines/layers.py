"""A stored table is a folder of Parquet files: a base, and perhaps layers of changes on top of it.

    part-*.parquet              the base
    layer-7-rows-*.parquet      rows that snapshot 7, or those just before it, added or replaced
    layer-7-removed-*.parquet   the keys whose rows in the base and in earlier layers no longer count

A key is the columns of a `removed` file, and need not be unique: its rows are replaced together. It is made of `_rid`s
or entity IDs, so it holds no personal value. The key of each of a layer's rows is among those that it removes.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq

from mdm_platform.engines.sql import name, names, text, texts

#: Gives SQL for the FROM clause of some Parquet files.
Scan = Callable[[Sequence[Path]], str]

_LAYER_FILE = re.compile(r"layer-(\d+)-(rows|removed)-")


@dataclass(frozen=True)
class Layer:
    number: int
    """0 for the base, which removes nothing."""
    rows: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return [*self.rows, *self.removed]

    @property
    def size(self) -> int:
        return max(sum(pq.read_metadata(file).num_rows for file in files) for files in (self.rows, self.removed))

    @property
    def columns(self) -> list[str]:
        return list(pq.read_schema(self.rows[0]).names)

    @property
    def key(self) -> list[str]:
        return list(pq.read_schema(self.removed[0]).names)


def layers_of(folder: Path) -> list[Layer]:
    """The base comes first."""
    layers = {0: Layer(0)}
    for file in sorted(folder.glob("*.parquet")):
        found = _LAYER_FILE.match(file.name)
        number, kind = (int(found[1]), found[2]) if found else (0, "rows")
        getattr(layers.setdefault(number, Layer(number)), kind).append(file)
    return [layers[number] for number in sorted(layers)]


def is_layered(folder: Path) -> bool:
    return any(folder.glob("layer-*.parquet"))


def file_name(number: int, kind: str, place: int) -> str:
    return f"layer-{number}-{kind}-{place}.parquet"


def removed_by(layers: Sequence[Layer]) -> list[Path]:
    return [file for layer in layers for file in layer.removed]


def unshared(folder: Path, other: Path, checksum: Callable[[Path], str]) -> list[Layer]:
    """A table's layers from the first that another version of it lacks."""
    layers, others = layers_of(folder), layers_of(other)
    for place, layer in enumerate(layers):
        if place == len(others) or [*map(checksum, layer.files)] != [*map(checksum, others[place].files)]:
            return layers[place:]
    return []


def scan_in_duckdb(files: Sequence[Path]) -> str:
    if len(files) == 1:
        return f"read_parquet({text(str(files[0]))}, hive_partitioning = false)"
    return f"read_parquet([{texts(map(str, files))}], union_by_name = true, hive_partitioning = false)"


def visible_rows(layers: Sequence[Layer], scan: Scan = scan_in_duckdb, where: str = "true") -> str:
    """A query for the rows of these layers that meet a condition, and that no later layer removes.

    It has the columns of the last. There is one join for all the layers, so the planner can put a narrower one first.
    """
    top = layers[-1]
    if len(layers) == 1:
        return f"select * from {scan(top.rows)} where {where}"
    columns, key = top.columns, top.key
    stored = " union all ".join(
        f"select {names(columns)}, {place} as _layer from {scan(layer.rows)} where {where}"
        for place, layer in enumerate(layers)
    )
    removed = " union all ".join(
        f"select {names(key)}, {place} as _layer from {scan(layer.removed)}"
        for place, layer in enumerate(layers[1:], 1)
    )
    same = " and ".join(f"removed.{name(column)} = stored.{name(column)}" for column in key)
    return f"""select {names(columns, "stored")} from ({stored}) as stored
        anti join ({removed}) as removed on {same} and removed._layer > stored._layer"""
