"""Default settings on generated records of each kind. The floors lie a little below what is reached."""

import csv
from collections import Counter

import pytest

from benchmarks.generate import LAYOUTS, generate
from mdm_platform_tests.support.matching import entity_type, resolve


def read(file):
    with file.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def pairs(sizes):
    return sum(size * (size - 1) // 2 for size in sizes)


@pytest.mark.parametrize(
    ("kind", "least_precision", "least_recall"),
    [("organization", 0.97, 0.95), ("location", 0.95, 0.95), ("product", 0.97, 0.95)],
)
def test_generated_records_are_resolved_without_labels(engine, tmp_path, kind, least_precision, least_recall):
    generate(tmp_path, 1500, seed=3, kind=kind)
    layout = LAYOUTS[kind]
    rows = [
        [f"{source}:{row['id']}", *(row[column] or None for column in layout.columns)]
        for source in layout.sources
        for row in read(tmp_path / f"{source}.csv")
    ]
    truth = {f"{row['source']}:{row['id']}": row["entity"] for row in read(tmp_path / "truth.csv")}
    found = resolve(engine, tmp_path, entity_type(kind, layout.columns, {name: {} for name in layout.sources}), rows)
    right = sum(pairs(Counter(truth[record] for record in group).values()) for group in found)
    assert right / pairs(map(len, found)) > least_precision
    assert right / pairs(Counter(truth.values()).values()) > least_recall
