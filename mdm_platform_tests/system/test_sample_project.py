"""The project in seeds/, run from its files to its published tables."""

import csv
import shutil
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import pytest

from mdm_platform.api import read_table
from mdm_platform_tests.support.cli import mdm

SEEDS = Path(__file__).parents[2] / "seeds"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(SEEDS, tmp_path_factory.mktemp("sample") / "project", ignore=shutil.ignore_patterns(".*"))
    run(folder)
    return folder


def run(project):
    result = mdm("run", "--project", project)
    assert result.code == 0, result.err


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def ids_of(project, entity, snapshot=1):
    rows = read_table(project, "crosswalk", entity=entity, snapshot=snapshot).to_pylist()
    return {(row["source"], row["source_id"]): row["entity_id"] for row in rows}


def pairs_in(ids):
    members = defaultdict(list)
    for record, entity in sorted(ids.items()):
        members[entity].append(record)
    return {pair for records in members.values() for pair in combinations(records, 2)}


@pytest.mark.parametrize("entity", ["contact", "company"])
def test_the_entities_are_close_to_the_truth(project, entity):
    truth = {(row["source"], row["id"]): row["entity"] for row in read(SEEDS / "truth" / f"{entity}.csv")}
    ids = ids_of(project, entity)
    assert ids.keys() == truth.keys()
    found, true = pairs_in(ids), pairs_in(truth)
    assert len(found & true) / len(found) > 0.98
    assert len(found & true) / len(true) > 0.93


@pytest.mark.parametrize(("file", "is_merged"), [("merge.csv", True), ("never_merge.csv", False)])
def test_the_lists_hold(project, file, is_merged):
    ids = ids_of(project, "contact")
    [row] = read(SEEDS / "decisions" / file)
    assert (ids[row["left_source"], row["left_id"]] == ids[row["right_source"], row["right_id"]]) == is_merged


def test_every_order_has_the_id_of_its_billing_record(project):
    ids, orders = ids_of(project, "contact"), read_table(project, "orders", snapshot=1).to_pylist()
    assert len(orders) == sum(len(read(file)) for file in (SEEDS / "landing" / "orders").iterdir())
    assert [row["entity_id"] for row in orders] == [ids.get(("billing", row["customer_no"])) for row in orders]


def test_the_hierarchy_joins_what_two_records_of_one_company_say(project):
    ids = ids_of(project, "company")
    rows = read_table(project, "hierarchy", entity="company", snapshot=1).to_pylist()
    [row] = [row for row in rows if row["entity_id"] == ids["crm_accounts", "A-2003"]]
    above = [ids["crm_accounts", key] for key in ("A-2053", "A-2014")]
    assert [row["parent_entity_id"], row["ultimate_parent_entity_id"], row["depth"]] == [*above, 2]


def golden_contact(project, key):
    rows = read_table(project, "golden_clean", entity="contact", snapshot=1).to_pylist()
    return {row["entity_id"]: row for row in rows}[ids_of(project, "contact")["crm", key]]


def test_an_opt_out_holds_against_a_newer_duplicate(project):
    assert [golden_contact(project, key)["no_email"] for key in ("1109", "1116", "1004")] == [True, True, False]


def test_a_contact_of_a_merged_away_account_belongs_to_the_winner(project):
    assert golden_contact(project, "1004")["company_entity_id"] == ids_of(project, "company")["crm_accounts", "A-2014"]


def test_contacts_follow_a_merge_of_their_companies_although_no_contact_changed(project):
    def employers(snapshot):
        rows = read_table(project, "golden", entity="contact", snapshot=snapshot).to_pylist()
        return {row["entity_id"]: row["company_entity_id"] for row in rows if row["company_entity_id"]}

    before = employers(1)
    accounts = {entity: key for key, entity in sorted(ids_of(project, "company").items()) if key[0] == "crm_accounts"}
    merged = sorted(set(before.values()))[:2]
    records = [":".join(accounts[entity]) for entity in merged]
    assert mdm("decide", "match", *records, "--project", project).code == 0
    run(project)

    survivor = ids_of(project, "company", snapshot=2)[accounts[merged[0]]]
    assert employers(2) == {contact: survivor if firm in merged else firm for contact, firm in before.items()}
    assert employers(2) != before
