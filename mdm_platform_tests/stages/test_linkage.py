import csv
import random
from collections import Counter

import duckdb
import pytest

from benchmarks.generate import generate
from mdm_platform.engines import DuckDBEngine
from mdm_platform.stages.linkage import link, scoring
from mdm_platform_tests.support.matching import entity_type, groups, parse, resolve, sets, stage

FIELDS = {
    "given": "given_name", "family": "family_name", "email": "email", "phone": "phone", "company": "organization_name",
    "street": "address", "city": "city", "zip": "postcode", "born": "date",
}  # fmt: skip
CONTACT = entity_type("person", FIELDS)


@pytest.fixture(scope="module")
def contacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contacts")
    generate(folder, 3000, seed=4)
    with (folder / "crm.csv").open(encoding="utf-8") as crm, (folder / "truth.csv").open(encoding="utf-8") as truth:
        rows = [[cell or None for cell in row] for row in list(csv.reader(crm))[1:]]
        return rows, {row["id"]: row["entity"] for row in csv.DictReader(truth) if row["source"] == "crm"}


def pairs(sizes):
    return sum(size * (size - 1) // 2 for size in sizes)


def test_households_and_switchboards_are_resolved_without_labels(engine, tmp_path, contacts):
    rows, truth = contacts
    found = resolve(engine, tmp_path, CONTACT, rows)
    right = sum(pairs(Counter(truth[record] for record in group).values()) for group in found)
    assert right / pairs(map(len, found)) > 0.98
    assert right / pairs(Counter(truth.values()).values()) > 0.93


@pytest.mark.parametrize("hindrance", ["slices", "memory"])
def test_scores_are_the_same_in_slices_and_after_memory_ran_out(tmp_path, contacts, monkeypatch, hindrance):
    def scores(engine, model):
        stage(engine, CONTACT, contacts[0][:400])
        linkage = link(engine, CONTACT, model=model, scratch=tmp_path)
        return linkage.model_folder, engine.rows("select * from scored order by left_rid, right_rid")

    class Cramped(DuckDBEngine):
        def splink_api(self, *, lazy):
            self.is_lazy = lazy
            return super().splink_api(lazy=lazy)

        def map_batches(self, table, *arguments):
            if table.startswith("scored") and self.is_lazy:
                raise duckdb.OutOfMemoryException("Out of Memory Error: failed to pin block")
            super().map_batches(table, *arguments)

    with DuckDBEngine() as engine:
        model, expected = scores(engine, None)
    if hindrance == "slices":
        monkeypatch.setattr(scoring, "_MEASURED_PAIRS", len(expected) // 3)
    with Cramped() if hindrance == "memory" else DuckDBEngine() as engine:
        assert len(expected) > 100
        assert scores(engine, model)[1] == expected


def test_a_model_is_replaced_when_the_data_outgrows_it(engine, tmp_path, contacts):
    stage(engine, CONTACT, contacts[0][:10])
    first = link(engine, CONTACT, model=None, scratch=tmp_path / "first")
    stage(engine, CONTACT, contacts[0][:100])
    second = link(engine, CONTACT, model=first.model_folder, scratch=tmp_path / "second")
    assert (second.model.version, second.summary["trained_because"]) == (2, "the data outgrew the model")


def test_a_large_entity_is_found_and_a_shared_postcode_costs_nothing(engine, tmp_path, contacts):
    chance = random.Random(2)
    crowd = [[*row[:8], "97301", row[9]] for row in contacts[0][:500]]
    spellings = ["Perpetua", "Perpetua", "Perptua", "P."]
    large = [
        [f"big{n}", chance.choice(spellings), "Quillfeather", "pq@fern.org", chance.choice(["503-244-1190", None])]
        for n in range(300)
    ]
    stage(engine, CONTACT, crowd + large)
    linkage = link(engine, CONTACT, model=None, scratch=tmp_path)
    assert linkage.summary["pairs_by_key"]["postcode"] == 0
    assert linkage.summary["candidate_pairs"] < 25 * 800
    assert frozenset(row[0] for row in large) in groups(engine, CONTACT, linkage)


def test_values_that_strangers_share_are_reported_and_count_for_nothing(engine, tmp_path, contacts):
    rows = [[*row[:4], "312-726-4400", *row[5:9], "1911-11-11"] for row in contacts[0][:40]] + contacts[0][40:300]
    stage(engine, CONTACT, [*rows, ["x", "Ada", None, None, "312-726-4400"], ["y", "Ada", None, None, "312-726-4400"]])
    linkage = link(engine, CONTACT, model=None, scratch=tmp_path)
    assert {"Phone", "Date of birth"} <= set(linkage.summary["generic_values"])
    assert sets("x", "y") <= groups(engine, CONTACT, linkage)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_fewest_records_work(engine, tmp_path, count):
    rows = parse("a|Ann|Reed|ann@fern.org\nb|Ann|Reed|ann@fern.org")[:count]
    assert resolve(engine, tmp_path, CONTACT, rows) == (sets("a b"[: 2 * count - 1]) if count else set())


def test_nicknames_and_own_blocking_rules_are_settings(engine, tmp_path):
    rows = parse("a|Margaret|Oakes||503-244-1190\nb|Peggy|Oakes||503-244-1190")
    assert resolve(engine, tmp_path / "default", CONTACT, rows) == sets("a b")
    for number, matching in enumerate([{"nicknames": False}, {"blocking": [["given", "family"]]}]):
        entity = entity_type("person", FIELDS, matching=matching)
        assert resolve(engine, tmp_path / str(number), entity, rows) == sets("a", "b")
