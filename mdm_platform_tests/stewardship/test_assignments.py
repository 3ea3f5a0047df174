"""Waiting records, and what a steward's word on them comes to."""

import shutil

import pytest

from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.conflicts import ConflictError
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.stewardship.decisions.journal import read_journal
from mdm_platform_tests.support.living import Living, people, person

OPEN = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, phone: phone, city: city}
    matching: {method: exact, always_link: [email, phone]}
    sources:
      crm: {key: id, mode: full, columns: &columns {name: name, email: email, phone: phone, city: city}}
      leads: {key: id, mode: full, columns: *columns}
"""
GUARDED = OPEN.replace("leads: {", "leads: {admission: steward, ")
CRM = [*people(7), person(3, "3b")]
LEADS = [
    person(20, "early"),
    person(1, "bridge", phone=person(2)["phone"]),
    *(person(30, f"twin{n}") for n in "12"),
    *(person(31, f"copy{n}") for n in "12"),
    person(32, "pinned"),
    *(person(33 + int(n), f"pair{n}") for n in "12"),
]


def crm(key):
    return Record("crm", str(key))


def lead(key):
    return Record("leads", key)


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    living = Living(tmp_path_factory.mktemp("waiting"), OPEN)
    living.run(crm=CRM, leads=LEADS[:1])
    living.configure(GUARDED)
    living.run(leads=LEADS)
    return living


@pytest.fixture
def living(waiting, tmp_path):
    return Living(shutil.copytree(waiting.folder, tmp_path / "copy"), GUARDED)


def desk(living, who="ana", **options):
    return Desk(living.project, living.store, who, **options)


def test_turning_admission_on_holds_back_only_new_records(waiting):
    assert waiting.ids(2) == waiting.ids(1)
    assert set(desk(waiting).waiting()) == {lead(row["id"]) for row in LEADS[1:]}


def test_assignments_do_what_they_say_and_the_log_tells_what_no_longer_can(living):
    before, ana = living.ids(), desk(living)
    ana.move(lead("bridge"), "crm:1")
    ana.move(lead("twin1"), None)
    ana.move(lead("twin2"), None)
    ana.admit([lead("copy1"), lead("copy2")])
    ana.move(lead("pinned"), "crm:3")
    ana.move(lead("pair1"), "leads:pair2")
    deleted = ana.match(crm(4), crm(5))
    outdated = ana.override("crm:6", "city", "Reno", until_changed=True)
    living.run()
    ids = living.ids()
    assert (ids["leads:bridge"], ids["crm:1"], ids["crm:2"]) == (before["crm:1"], before["crm:1"], before["crm:2"])
    assert ids["leads:twin1"] != ids["leads:twin2"]
    assert (ids["leads:copy1"], ids["leads:pair1"]) == (ids["leads:copy2"], ids["leads:pair2"])

    ana.match(crm(1), crm(2))
    ana.undo([2])
    living.run(crm=[*people(3), person(4), person(6, city="Tulare"), person(3, "3b")], accept=True)
    ids = living.ids()
    assert ids["leads:pinned"] == ids["crm:3b"] == before["crm:3"]
    assert ids["leads:bridge"] == ids["crm:1"] == ids["crm:2"]
    assert desk(living).waiting() == [lead("twin1")]
    assert {row.id: row.note for row in read_journal(living.store) if row.status == "lapsed"} == {
        deleted.id: "crm:5 is no longer a live record.",
        outdated.id: "The sources have changed the value.",
    }


def test_a_bulk_admission_is_all_or_nothing(waiting):
    with pytest.raises(InputError, match="leads:early is not pending"):
        desk(waiting).admit([lead("copy1"), lead("early")])
    assert waiting.store.decisions.all() == []


def test_a_steward_is_told_before_overruling_a_colleague_unawares(living):
    desk(living).match(crm(0), crm(1))
    desk(living).override("crm:3", "city", "Reno", until_changed=False)
    desk(living).move(lead("pinned"), "crm:3")
    unaware = desk(living, "bo", seen=0)
    reversals = [
        lambda desk: desk.no_match(crm(1), crm(0)),
        lambda desk: desk.override("crm:3b", "city", "Elko", until_changed=False),
        lambda desk: desk.move(lead("pinned"), "crm:4"),
    ]
    for number, reverse in enumerate(reversals, 1):
        with pytest.raises(ConflictError, match="ana decided that") as refusal:
            reverse(unaware)
        assert refusal.value.decisions == [number]
        assert reverse(desk(living, "bo", seen=3, dry_run=True)).id == 4
    assert unaware.match(crm(1), crm(0)).id == 4
    assert unaware.move(lead("pinned"), "crm:3b").id == 5


def test_a_retried_save_records_once(living):
    def save(request):
        return desk(living, request_id=request).override_fields(
            "crm:0", {"city": "Reno", "phone": ""}, until_changed=False
        )

    assert save("first") == save("first") != save("second")
    assert desk(living, request_id="third").undo([1]) == desk(living, request_id="third").undo([1])
    assert living.store.decisions.last_id() == 5
