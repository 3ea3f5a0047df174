"""Which objects of a bucket make one load."""

import random
from datetime import datetime, timedelta

import pytest

from mdm_platform.connectors.sources.buckets import find_landings
from mdm_platform.store.buckets import StoredObject


def stored(name, minute=0):
    return StoredObject(f"gs://landing/{name}", 1, datetime(2026, 3, 1) + timedelta(minutes=minute), minute, "")


def shard(number, minute):
    return stored(f"crm/export-{number:012}.csv", minute)


def landings(objects, history=()):
    return find_landings(objects, history, is_full=True)


def sizes(objects):
    return [len(landing.objects) for landing in landings(objects)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["contacts_202601010200.csv", "contacts_202601020200.csv"], [1, 1]),
        (["contacts_100000000001.csv", "contacts_100000000002.csv"], [1, 1]),
        (["contacts_000000000000.csv", "contacts_000000000001.csv"], [2]),
        (["c_20260101000000000000.csv", "c_20260101000000000001.csv", "c_20260102000000000000.csv"], [2, 1]),
        (["c_2026-01-01_000000000000.csv", "c_2026-01-01_000000000001.csv"], [2]),
        (["out/part-00000-ab.parquet", "out/part-00001-ab.parquet", "other/part-00000-cd.parquet"], [1, 2]),
        (["data_0_0_0.csv.gz", "data_0_1_0.csv.gz"], [2]),
    ],
)
def test_only_the_numbered_parts_of_one_export_belong_together(names, expected):
    assert sizes(map(stored, names)) == expected


def test_shards_from_long_before_the_others_are_left_out_of_a_first_load():
    assert sizes([shard(0, 1442), shard(1, 1440), shard(2, 1), shard(3, 0)]) == [2]
    assert sizes([shard(0, 5), shard(1, 0), shard(2, 90), shard(3, 3)]) == [4]


@pytest.mark.parametrize("seed", range(20))
def test_each_export_to_one_place_is_loaded_whole_and_alone(seed):
    """Shards arrive in any order, and a run may come before the first shard of the next export has."""
    chance, bucket, history = random.Random(seed), {}, []

    def run():
        (landing,) = landings(bucket.values(), history)
        history.append(landing.stamps)
        return set(landing.objects)

    for minute in range(6):
        export = {number: shard(number, minute) for number in range(chance.randint(1, 5))}
        if history and chance.random() < 0.5:
            bucket |= {number: part for number, part in export.items() if number and chance.random() < 0.5}
            run()
        bucket |= export
        assert run() == set(export.values())
