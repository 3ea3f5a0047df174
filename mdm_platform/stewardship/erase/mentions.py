"""Finds the entity's values where no key leads to them: in models, stewards' notes and rejected rows."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.store import Store, checksums

# Shorter texts turn up inside unrelated words.
_DISTINCTIVE = 5
_SHORTEST = 3


def words(value: str) -> list[str]:
    return re.findall(r"[^\W_]+", value.lower())


def mentions(note: str, value: str) -> bool:
    """Whatever the case and punctuation."""
    if len(squeezed := "".join(words(value))) >= _DISTINCTIVE or not squeezed.isascii():
        return squeezed in "".join(words(note))
    return len(squeezed) >= _SHORTEST and f" {' '.join(words(value))} " in f" {' '.join(words(note))} "


def texts_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from texts_in(item)


def model_tables(store: Store, entities: Iterable[str]) -> list[tuple[Path, str]]:
    """Each stored model of these entity types, with each of its tables."""
    models = (model for entity in entities for model in store.models.all(entity).values())
    return sorted({(model, file.split("/")[0]) for model in models for file in checksums.listing(model) if "/" in file})


def private_values(engine: Engine, store: Store, entities: Iterable[str], own: set[str]) -> list[str]:
    """A value that another record shares stays, as models need to know that it is common."""
    found = {*_in_models(engine, store, entities, own), *_in_decisions(store, own), *_in_clues(engine, store, own)}
    return unshared(engine, found)


def unshared(engine: Engine, values: Iterable[str]) -> list[str]:
    """Those that no record of `others` has."""
    if not (candidates := set(values)):
        return []
    columns = [field.name for field in engine.schema("others") if field.type == pa.string() and field.name != "_hash"]
    engine.create("other_texts", f"select lower(concat_ws(' ', {', '.join(map(name, columns))})) as t from others")
    return sorted(value for value in candidates if words(value) and not _is_shared(engine, value))


def _in_models(engine: Engine, store: Store, entities: Iterable[str], own: set[str]) -> Iterable[str]:
    known = text(" ".join(f"{value.lower()} {''.join(words(value))}" for value in own))
    for model, table in model_tables(store, entities):
        engine.read("stored", checksums.intact(model, table))
        if "value" in engine.schema("stored").names:
            parts = r"regexp_extract_all(lower(value), '[\p{L}\p{N}]+')"
            foreign = f"list_filter({parts}, lambda word: not contains({known}, word))"
            yield from (
                row["value"] for row in engine.rows(f"select distinct value from stored where len({foreign}) = 0")
            )


def _in_decisions(store: Store, own: set[str]) -> Iterable[str]:
    written = " | ".join(
        note for row in store.decisions.all() for note in texts_in([row.why, row.payload.get("replaced")])
    )
    return [value for value in {*own, *(word for value in own for word in words(value))} if mentions(written, value)]


def _in_clues(engine: Engine, store: Store, own: set[str]) -> Iterable[str]:
    folders = [load.table("clues") for load in store.loads.all() if load.details.has_clues]
    if not folders:
        return []
    engine.read("stored", *folders)
    engine.register("own", pa.table({"value": pa.array(own, pa.string())}))
    return [
        row["value"] for row in engine.rows("select value from own where md5(value) in (select digest from stored)")
    ]


def _is_shared(engine: Engine, value: str) -> bool:
    tests = [
        f"regexp_matches(t, '\\b{word}\\b')"
        if word.isascii() and len(word) < _DISTINCTIVE
        else f"contains(t, '{word}')"
        for word in words(value)
    ]
    return bool(engine.rows(f"select 1 from other_texts where {' and '.join(tests)} limit 1"))
