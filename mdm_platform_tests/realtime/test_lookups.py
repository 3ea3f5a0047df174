import pytest

from mdm_platform.errors import InputError
from mdm_platform.records import Record


def test_every_lookup_agrees_with_the_published_tables(town, index):
    golden, lineage, ids = town.table("golden"), town.table("lineage"), town.ids()

    assert index.golden(["unknown", *(row["entity_id"] for row in golden)]) == golden
    for row in golden:
        entity_id = row["entity_id"]
        assert sorted(f"{r['source']}:{r['source_id']}" for r in index.records(entity_id)) == row["source_ids"]
        assert sorted(index.lineage(entity_id), key=repr) == [c for c in lineage if c["entity_id"] == entity_id]
        assert index.successors(entity_id) == [entity_id]
    assert {key: index.record(*key.split(":"))["entity_id"] for key in ids} == ids


def test_what_is_unknown_gives_nothing(index):
    assert (index.record("crm", "nobody"), index.successors(""), index.records("z")) == (None, None, [])
    with pytest.raises(InputError, match="crm:nobody"):
        index.compare(Record("crm", "1"), Record("crm", "nobody"))
