"""What a source says about its own keys: merges, parents and an earlier master's IDs."""

import pytest

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.stewardship.decisions.journal import read_journal
from mdm_platform.tables import FACTS
from mdm_platform_tests.support.living import Living, person

SETTINGS = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, city: city}
    matching: {method: exact, always_link: [email]}
    sources:
      crm:
        key: id
        mode: full
        merged_into: winner
        parent: boss
        adopt_ids: old
        columns: {name: name, email: email, city: city}
      billing: {key: id, references: {crm_id: crm}, columns: {name: name}}
facts:
  orders: {key: order, references: {customer: crm}}
"""
SHORT, LONG = "0015g00000A01If", "0015g00000A01IfAAJ"


def row(number, key, **more):
    return {**person(number, key), "winner": "", "boss": "", "old": "", **more}


STEADY = [
    row(3, "a", old="M-1"),
    row(3, "b", old="M-2"),
    row(4, "c", old="M-3"),
    row(5, "d", old="M-3"),
    row(6, "e", old="N/A"),
    row(7, "f", old="N/A"),
    row(8, "top"),
    row(9, "middle", boss="top"),
    row(8, "bottom", boss="middle"),
    row(10, "child", boss=SHORT),
]


@pytest.fixture(scope="module")
def living(tmp_path_factory):
    """The source merges LONG into `won` in snapshot 2, and has dropped its row by snapshot 3."""
    living = Living(tmp_path_factory.mktemp("keys"), SETTINGS)
    living.run(
        crm=[row(1, LONG), row(2, "won"), row(20, "lone"), row(21, "old key", old="M-9"), *STEADY],
        billing=[{"id": "b1", "name": "Accounts", "crm_id": SHORT}, {"id": "b2", "name": "Ap", "crm_id": "nobody"}],
        orders=[{"order": "1", "customer": SHORT}, {"order": "2", "customer": LONG}, {"order": "3", "customer": "x"}],
    )
    desk = Desk(living.project, living.store, "ana")
    desk.override("crm:lone", "city", "Reno", until_changed=False)
    desk.no_match(Record("crm", SHORT), Record("crm", "won"))
    desk.make_primary(Record("crm", "b"))
    desk.set_parent("crm:e", "M-1")
    left = [row(2, "won"), row(21, "new key", old="M-9"), *STEADY]
    living.run(crm=[row(1, SHORT, winner="won"), row(20, "lone", winner="e"), *left], accept=True)
    living.run(crm=left)
    return living


def test_references_follow_either_length_of_a_salesforce_id(living):
    ids = living.ids(1)
    assert ids["billing:b1"] == ids[f"crm:{LONG}"]
    orders = {row["order"]: row["entity_id"] for row in living.table("orders", 1, FACTS)}
    assert orders == {"1": ids["billing:b1"], "2": ids["billing:b1"], "3": None}
    assert living.store.snapshots.get(1).manifest.summaries["contact"]["survivorship"]["orphaned_references"] == 1


@pytest.mark.parametrize("snapshot", [2, 3])
def test_a_merged_away_key_keeps_leading_to_its_winner(living, snapshot):
    ids = living.ids(snapshot)
    assert ids["billing:b1"] == ids["crm:won"]
    assert not {f"crm:{LONG}", f"crm:{SHORT}", "crm:lone"} & ids.keys()
    assert {row["entity_id"] for row in living.table("orders", snapshot, FACTS)} == {ids["crm:won"], None}
    merged = {row["source_id"]: (row["survivor_id"], row["entity_id"]) for row in living.table("merged_keys", snapshot)}
    assert merged == {LONG: ("won", ids["crm:won"]), "lone": ("e", ids["crm:e"])}
    parents = {row["entity_id"]: row["parent_entity_id"] for row in living.table("hierarchy", snapshot)}
    assert (parents[ids["crm:child"]], parents[ids["crm:e"]]) == (ids["crm:won"], "M-1")


def test_a_merged_away_records_id_and_decisions_pass_to_its_winner(living):
    before = living.ids(1)
    successors = {row["entity_id"]: row["successor"] for row in living.table("id_registry")}
    assert successors[before["crm:lone"]] == before["crm:e"] == living.ids()["crm:e"]
    assert next(row["city"] for row in living.table("golden") if row["entity_id"] == before["crm:e"]) == "Reno"
    notes = {row.kind: row.note for row in read_journal(living.store) if row.status != "applied"}
    assert notes == {"no-match": f"crm:{LONG} was merged away by its source."}


def test_a_record_never_merges_with_an_ancestor(living):
    ids = living.ids(1)
    assert len({ids["crm:top"], ids["crm:middle"], ids["crm:bottom"]}) == 3


def test_adopted_ids_are_kept_and_those_that_merge_lead_to_the_survivor(living):
    for ids in (living.ids(1), living.ids()):
        assert [ids[f"crm:{key}"] for key in "abcd"] == ["M-1", "M-1", "M-3", "M-3"]
        assert len({ids["crm:e"], ids["crm:f"], "N/A"}) == 3
    events = {(row["event"], row["entity_id"], row["other_entity_id"]) for row in living.table("id_events", 1)}
    assert {event for event in events if event[1] in ("M-1", "M-2")} == {
        ("created", "M-1", None),
        ("merged", "M-2", "M-1"),
    }
    assert living.ids(1)["crm:old key"] == living.ids()["crm:new key"] == "M-9"


def test_duplicates_name_the_oldest_record_or_else_a_stewards_primary(living):
    def duplicates(snapshot):
        return {
            (row["source_id"], row["survivor_id"], row["entity_id"]) for row in living.table("duplicates", snapshot)
        }

    assert duplicates(1) == {("b", "a", "M-1"), ("d", "c", "M-3")}
    assert duplicates(2) == {("a", "b", "M-1"), ("d", "c", "M-3")}


def test_a_merge_does_not_lead_to_whoever_gets_the_winners_key_later(tmp_path):
    living = Living(tmp_path, SETTINGS)
    billing, orders = [{"id": "b1", "name": "Accounts", "crm_id": "lost"}], [{"order": "1", "customer": "lost"}]
    living.run(crm=[row(1, "won"), row(1, "lost"), *STEADY], billing=billing, orders=orders)
    hers = living.ids()["crm:won"]
    living.run(crm=[row(1, "won"), row(1, "lost", winner="won"), *STEADY], accept=True)
    for _ in range(2):
        living.run(crm=[row(30, "won"), *STEADY], accept=True)
        assert living.ids()["crm:won"] not in (hers, living.ids()["billing:b1"])
        assert living.table("merged_keys") == []
        assert living.table("orders", entity=FACTS)[0]["entity_id"] != living.ids()["crm:won"]
        billing.append({"id": f"b{len(billing) + 1}", "name": "Ap", "crm_id": ""})
        living.write("billing", billing)
