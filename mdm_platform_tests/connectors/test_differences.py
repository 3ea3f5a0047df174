import random
from collections import Counter

import pyarrow as pa
import pytest

from mdm_platform.connectors.differences import find_changes
from mdm_platform.connectors.editions import PublishedTable
from mdm_platform.engines import DuckDBEngine

COLUMNS = pa.schema([("key", pa.string()), ("cells", pa.list_(pa.string()))])


def published(engine, name, rows):
    engine.register(name, pa.Table.from_pylist([{"key": key, "cells": cells} for key, cells in rows], COLUMNS))
    return PublishedTable(f"select * from {name}", COLUMNS.names, "key")


@pytest.mark.parametrize("seed", range(10))
def test_deleting_the_changed_keys_and_inserting_their_rows_gives_the_new_table(seed):
    chance = random.Random(seed)
    keys, cells = [None, "", "a", "A", "a ", *"bcdef"], [None, (), (None,), ("",), ("x",), ("x", "y"), ("x,y",)]
    old = [(chance.choice(keys), chance.choice(cells)) for _ in range(20)]
    new = [*old[2:], chance.choice(old), (chance.choice(keys), chance.choice(cells))]

    with DuckDBEngine() as engine:
        changes = find_changes(engine, published(engine, "new", new), published(engine, "old", old))
        changed = {row["_key"] for row in engine.rows(changes.keys_query)}
        inserted = [(row["key"], row["cells"] and tuple(row["cells"])) for row in engine.rows(changes.rows_query)]

    kept = [row for row in old if (row[0] or None) not in changed]
    assert Counter([*kept, *((key, () if value == [] else value) for key, value in inserted)]) == Counter(new)
    assert len(changed) <= 4
    assert (changes.old_rows, changes.new_rows) == (len(old) - len(kept), len(inserted))
    assert changes.has_blank_key == (None in changed)
