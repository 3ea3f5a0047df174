"""One project in which keys change hands in every way, followed through its snapshots."""

import pytest

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.records import Record
from mdm_platform.stages.staging.same_holder import Comparer, telling_fields
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.stewardship.decisions.journal import read_journal
from mdm_platform.stewardship.rollback import roll_back
from mdm_platform.tables import FACTS
from mdm_platform_tests.support.living import SETTINGS, Living, person

LISTED = SETTINGS.replace("    sources:", "    stewardship: {merge_list: merge.csv}\n    sources:").replace(
    "deleted: gone,", "deleted: gone, references: {city: crm},"
)
MARRIED = person(4, name=person(4)["name"].split()[0] + " Okafor", email="new@postbox.net", phone="212-555-0188")


def crm(key):
    return Record("crm", str(key))


@pytest.fixture(scope="module")
def living(tmp_path_factory):
    """Key 1 is deleted and then reused, keys 2, 3 and 5 are overwritten, and 4 marries and moves."""
    living = Living(tmp_path_factory.mktemp("reused"), LISTED)
    (living.folder / "merge.csv").write_text("left_source,left_id,right_source,right_id\ncrm,3,crm,8\n")
    others = [person(8), person(9)]
    shop, orders = [person(20, city="5")], [{"order": "old", "customer": "5"}]
    living.run(crm=[person(1), person(2), person(3), person(4), person(5), *others], shop=shop, orders=orders)
    desk = Desk(living.project, living.store, "ana")
    desk.match(crm(1), crm(9))
    desk.override("crm:2", "city", "Reno", until_changed=False)
    living.run(crm=[person(2), person(3), person(4), person(5), *others])
    living.load("shop", [person(21, city="5")])
    living.load("orders", [{"order": "new", "customer": "5"}])
    living.run(crm=[person(11, 1), person(12, 2), person(13, 3), MARRIED, person(15, 5), *others], accept=True)
    desk.override("crm:2", "phone", "", until_changed=False)
    living.journal = read_journal(living.store)
    living.run(crm=[person(11, 1), person(2), person(13, 3), MARRIED, person(5), *others], accept=True)
    return living


def golden(living, snapshot, record):
    return next(row for row in living.table("golden", snapshot) if record in row["source_ids"])


def test_another_person_under_an_old_key_gets_a_new_id(living):
    before, after = living.ids(1), living.ids(3)
    assert [after[f"crm:{key}"] in before.values() for key in "1234"] == [False, False, False, True]
    events = {(row["event"], row["entity_id"]) for row in living.table("id_events", 3) if row["snapshot"] == 3}
    assert events == {("retired", before["crm:2"]), *(("created", after[f"crm:{key}"]) for key in "1235")}
    changes = {row["source_id"]: (row["old_entity_id"], row["new_entity_id"]) for row in living.table("changes", 3)}
    assert changes["2"] == (before["crm:2"], after["crm:2"])


def test_decisions_and_listed_matches_stay_with_the_former_holder(living):
    assert golden(living, 2, "crm:2")["city"] == "Reno" != golden(living, 3, "crm:2")["city"]
    assert golden(living, 2, "crm:3")["source_ids"] == ["crm:3", "crm:8"]
    for snapshot in (3, 4):
        assert [golden(living, snapshot, f"crm:{key}")["source_ids"] for key in "13"] == [["crm:1"], ["crm:3"]]


def test_references_and_facts_from_before_stay_with_the_former_holder(living):
    def following(snapshot):
        ids = living.ids(snapshot) | {row["order"]: row["entity_id"] for row in living.table("orders", snapshot, FACTS)}
        return {name for name in ("shop:20", "shop:21", "old", "new") if ids.get(name) == ids["crm:5"]}

    assert [following(snapshot) for snapshot in (2, 3, 4)] == [
        {"shop:20", "old"},
        {"shop:21", "new"},
        {"shop:20", "old"},
    ]
    assert living.ids(3)["shop:20"] == living.ids(1)["crm:5"]


def test_a_key_that_is_also_a_field_is_no_sign_of_the_same_person():
    fields = {"name": "person_name", "number": "identifier", "email": "email"}
    source = {"key": ["Number", "Email"], "columns": {field: field for field in fields}}
    entity = EntityType.model_validate({"kind": "person", "fields": fields, "sources": {"crm": source}})
    assert list(telling_fields(entity, "crm")) == ["name", "email"]


EMPLOYED = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name}
    matching: {method: exact, always_link: [name]}
    sources:
      crm: {key: id, mode: full, references: {firm: erp}, columns: {name: name}}
  company:
    kind: organization
    fields: {name: organization_name, phone: phone}
    matching: {method: exact, always_link: [phone]}
    sources:
      erp: {key: id, mode: full, columns: {name: name, phone: phone}}
"""


def test_a_reference_from_another_type_does_not_pass_to_the_new_holder(tmp_path):
    living = Living(tmp_path, EMPLOYED)
    early, late = person(1, firm="7"), person(2, firm="7")
    living.run(crm=[early], erp=[{"id": "7", "name": "Fernhill Mining", "phone": "503-244-7180"}])
    living.run(crm=[early, late], erp=[{"id": "7", "name": "Oakum Bakery", "phone": "212-769-1144"}])
    (bakery,) = living.table("golden", entity="company")
    employers = {row["source_ids"][0]: row["company_entity_id"] for row in living.table("golden")}
    assert employers == {"crm:1": None, "crm:2": bakery["entity_id"]}


def test_the_log_says_that_a_key_has_changed_hands(living):
    assert [(row.status, row.note) for row in living.journal] == [
        ("pending", ""),
        ("lapsed", "The key crm:2 now belongs to someone else."),
        ("lapsed", "The key crm:1 now belongs to someone else."),
    ]


def test_a_former_holder_returns_to_their_own_id_and_decisions(living):
    row = golden(living, 4, "crm:2")
    assert (row["entity_id"], row["city"], row["phone"]) == (living.ids(1)["crm:2"], "Reno", person(2)["phone"])


def test_a_rollback_gives_keys_back_and_later_holders_keep_their_ids_in_reserve(living):
    later = living.ids(4)
    roll_back(living.project, living.store, 1)
    assert living.ids() == living.ids(1)
    living.store.loads.set_withdrawn([load.id for load in living.store.loads.all()][3:7], False)
    living.run(accept=True)
    assert living.ids()["crm:1"] == later["crm:1"]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("Maria Lopez|m@a.org|", "Maria Okafor|o@b.org|", True),
        ("Maria Lopez|m@a.org|", "Tom Okafor|M@A.ORG|", True),
        ("Maria Lopez||(415) 555-0102", "Tom Okafor||+1 415 555 0102", True),
        ("Jon Smiht||", "John Smith||", True),
        ("Liz Taylor||", "Elizabeth Burton||", True),
        ("Иван Петров||", "Ivan Petrov||", True),
        ("Maria Lopez||", "Mario Rossi||", False),
        ("Dr. Maria Lopez|n/a|000-000-0000", "Dr. Tom Okafor|n/a|000-000-0000", False),
        ("Maria J. Lopez|m@a.org|", "Tom J. Okafor|t@a.org|", False),
        ("Maria Lopez|m@a.org|", "Unknown||", None),
    ],
)
def test_someone_else_shares_no_part_of_the_name_and_no_contact(old, new, is_same):
    comparer = Comparer([Field(type=kind) for kind in ("person_name", "email", "phone")], True, "US")
    assert comparer.is_same(old.split("|"), new.split("|"), False) is is_same


@pytest.mark.parametrize(
    ("old", "new", "was_deleted", "is_same"),
    [
        ("Harbor Inc|harbor.com", "Juniper Inc|https://www.harbor.com/", False, True),
        ("Harbor Inc|harbor.com", "Juniper Inc|juniper.com", False, False),
        ("Harbor Inc|", "Juniper Inc|", False, None),
        ("Harbor Inc|", "Juniper Inc|", True, False),
    ],
)
def test_a_company_may_take_a_wholly_new_name(old, new, was_deleted, is_same):
    comparer = Comparer([Field(type="organization_name"), Field(type="website")], False, "US")
    assert comparer.is_same(old.split("|"), new.split("|"), was_deleted) is is_same
