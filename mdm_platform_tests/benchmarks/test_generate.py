import csv
import json
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from benchmarks.generate import SOURCES, generate

RECORDS = 6000


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def records_in(folder):
    return {(source, row["id"]): row for source in SOURCES for row in read(folder / f"{source}.csv")}


def truth_in(folder):
    return {(row["source"], row["id"]): row["entity"] for row in read(folder / "truth.csv")}


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    generate(folder, RECORDS)
    return folder


def test_every_record_has_its_truth_and_every_column_its_type(ordinary):
    records, about = records_in(ordinary), json.loads((ordinary / "about.json").read_text())
    assert len(records) == about["records"] == RECORDS
    assert truth_in(ordinary).keys() == records.keys()
    assert {column for row in records.values() for column in row} == {"id", *about["columns"]}


def test_the_seed_decides_the_files(ordinary, tmp_path):
    generate(tmp_path / "same", RECORDS)
    generate(tmp_path / "other", RECORDS, seed=2)
    for file in ordinary.glob("*.csv"):
        assert file.read_bytes() == (tmp_path / "same" / file.name).read_bytes()
        assert file.read_bytes() != (tmp_path / "other" / file.name).read_bytes()


def test_different_people_share_homes_phones_and_placeholders(ordinary):
    truth, holders = truth_in(ordinary), defaultdict(set)
    for key, row in records_in(ordinary).items():
        for column in ("Street", "Phone", "Email"):
            if row.get(column):
                holders[column, row[column]].add(truth[key])
    shared = Counter(column for (column, _), people in holders.items() if len(people) > 1)
    assert shared["Street"] > 30
    assert shared["Phone"] > 3
    assert len(holders["Email", "noemail@example.com"]) > 30


def test_a_change_deletes_edits_and_adds_that_share_and_leaves_the_rest(ordinary, tmp_path):
    generate(tmp_path, RECORDS, change=0.09)
    before, after = records_in(ordinary), records_in(tmp_path)
    kept = before.keys() & after.keys()
    counts = [len(before) - len(kept), sum(before[key] != after[key] for key in kept), len(after) - len(kept)]
    assert counts == pytest.approx([RECORDS * 0.03] * 3, rel=0.25)
    old_truth, new_truth = truth_in(ordinary), truth_in(tmp_path)
    assert all(old_truth[key] == new_truth[key] for key in kept)


def test_value_skew_puts_one_phone_on_a_tenth_of_the_rows(tmp_path):
    generate(tmp_path, RECORDS, skew="value")
    rows = read(tmp_path / "crm.csv")
    phones = Counter("".join(filter(str.isdigit, row["Phone"]))[-10:] for row in rows if row["Phone"])
    assert max(phones.values()) == pytest.approx(len(rows) / 10, rel=0.2)


def largest_entity(folder):
    truth = truth_in(folder)
    [(entity, _)] = Counter(truth.values()).most_common(1)
    return [row for key, row in records_in(folder).items() if truth[key] == entity]


def test_identical_skew_repeats_one_row(tmp_path):
    generate(tmp_path, RECORDS, skew="identical")
    assert list(Counter(tuple(row.values())[1:] for row in largest_entity(tmp_path)).values()) == [RECORDS // 10]


def test_chain_skew_links_each_row_to_the_next_by_email_and_phone_in_turn(tmp_path):
    generate(tmp_path, RECORDS, skew="chain")
    rows = sorted(largest_entity(tmp_path), key=lambda row: (row["Phone"], len(row["Email"]), row["Email"]))
    shared = [[column for column in ("Email", "Phone") if a[column] == b[column]] for a, b in pairwise(rows)]
    assert shared == ([["Email"], ["Phone"]] * (RECORDS // 20))[:-1]
