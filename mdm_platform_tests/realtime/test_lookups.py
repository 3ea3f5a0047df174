import pytest

from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform_tests.support.living import person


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


@pytest.mark.parametrize(
    ("text", "record"),
    [
        (person(30)["name"], "crm:30"),
        (" ".join(word[:5].upper() for word in reversed(person(30)["name"].split())), "crm:30"),
        (person(30)["email"], "crm:30"),
        (f"+1 {person(30)['phone'].replace('-', '')}", "crm:30"),
        ("shop:7-12", "crm:7"),
        ("7-12", "crm:7"),
        ("zoe omuller", "crm:2"),
        ("Zoë O’Müller", "crm:2"),
        ("O'Mueller", "crm:2"),
        ("maitre", "crm:1"),
    ],
)
def test_search_finds_an_entity(town, index, text, record):
    assert index.search(text)[0] == town.ids()[record]


def test_search_takes_an_id_needs_every_word_and_has_a_limit(town, index):
    assert index.search(town.ids()["crm:9"]) == [town.ids()["crm:9"]]
    assert index.search("mary stone qqq") == index.search("") == index.search("%' \ud800") == []
    assert len(index.search("mary st", limit=7)) == 7
