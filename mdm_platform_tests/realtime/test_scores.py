"""Live scores are the batch's own, for every kind of evidence."""

import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.realtime import Index, score_stored
from mdm_platform.records import Record
from mdm_platform.store import Store
from mdm_platform_tests.support.indexed import Indexed, as_sent
from mdm_platform_tests.support.runs import run_project

PRODUCTS = """
region: US
entities:
  contact:
    kind: product
    fields: {title: title, maker: organization_name, price: number, about: text, group: category}
    sources:
      north: &shop {key: id, columns: {title: title, maker: maker, price: price, about: about, group: group}}
      south: *shop
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "project"
    shutil.copytree(Path(__file__).parents[2] / "seeds", folder, ignore=shutil.ignore_patterns(".mdm"))
    run_project(project := load_project(folder))
    return Store.open(project)


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    rng, north, south = random.Random(1), [], []
    words = ["cordless", "drill", "saw", "sander", "compact", "brushless", "kit", "pro", "lamp", "charger"]
    for number in range(80):
        maker, title = rng.choice(["Voltra", "Hexel", "Norrby"]), rng.sample(words, 3)
        title.append(f"{maker[0]}x{rng.randrange(1000, 9999)}")
        row = {"id": number, "maker": maker, "group": title[0], "price": rng.randrange(20, 300)}
        north.append(row | {"title": " ".join(title), "about": " ".join(rng.sample(words, 6))})
        south.append(row | {"title": " ".join(rng.sample(title, 3)), "about": " ".join(rng.sample(words, 4))})
    shops = Indexed(tmp_path_factory.mktemp("catalogue"), PRODUCTS)
    shops.run(north=north, south=south)
    return shops.store


@pytest.fixture(scope="module", params=["people", "organizations", "products"])
def published(request):
    store = request.getfixturevalue("catalogue" if request.param == "products" else "sample")
    snapshot, name = store.snapshots.get(), "company" if request.param == "organizations" else "contact"
    records = {row["_rid"]: row for row in pq.read_table(snapshot.table(name, "standardized")).to_pylist()}
    scored = pq.read_table(snapshot.table(name, "scored")).to_pylist()
    assert len(scored) > 50
    return store, snapshot, name, records, scored


def key(row):
    return Record.of(row)


def test_every_pair_that_the_batch_scored_gets_the_same_levels_and_weights(published):
    store, snapshot, name, records, scored = published
    pairs = [(key(records[pair["left_rid"]]), key(records[pair["right_rid"]])) for pair in scored]

    live = score_stored(store, snapshot, name, pairs).to_pylist()

    for ours, batch in zip(live, scored, strict=True):
        assert {column: ours[column] for column in batch} == pytest.approx(batch, abs=0.002)


def test_a_record_sent_again_scores_against_others_as_it_did_in_the_batch(published):
    store, snapshot, name, records, scored = published
    index = Index.open(store, snapshot, name)
    batch = {}
    for pair in scored:
        left, right = key(records[pair["left_rid"]]), key(records[pair["right_rid"]])
        batch[left, right] = batch[right, left] = pair
    compared = 0

    for row in random.Random(2).sample(sorted(records.values(), key=key), 40):
        sent = as_sent(index, row)
        for match in index.match(row["source"], sent):
            assert match.weight == pytest.approx(index.compare(key(vars(match)), key(row)).weight, abs=0.002)
            compared += 1
    for (left, right), pair in random.Random(3).sample(sorted(batch.items()), 30):
        score = index.compare(left, right)
        assert (score.weight, score.probability) == pytest.approx((pair["weight"], pair["probability"]), abs=0.002)
        assert [each.weight for each in score.evidence] == pytest.approx(
            [pair[f"weight_{each.name}"] for each in score.evidence], abs=0.002
        )

    assert compared >= 40


def test_a_batch_gets_the_answers_of_single_calls(published):
    store, snapshot, name, records, _ = published
    index, source, chance = Index.open(store, snapshot, name), records[min(records)]["source"], random.Random(4)
    whole = [as_sent(index, row) for row in records.values() if row["source"] == source]
    sent = [{column: value if chance.random() < 0.7 else None for column, value in one.items()} for one in whole * 2]

    answers = index.match_many(source, [{}, *sent], 3)

    assert (answers[0], index.match_many(source, [])) == ([], [])
    assert sum(map(bool, answers)) > len(sent) / 2
    for place in chance.sample(range(len(sent)), 25):
        assert answers[place + 1] == index.match(source, sent[place], 3)


def test_pairs_with_an_unknown_record_are_left_out(published):
    store, snapshot, name, records, _ = published

    assert len(score_stored(store, snapshot, name, [(key(records[min(records)]), ("nowhere", "1"))])) == 0
