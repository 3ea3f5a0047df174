import shutil

import pytest

from mdm_platform.errors import InputError
from mdm_platform.pipeline.starting import plan_project
from mdm_platform_tests.support.indexed import Indexed, found
from mdm_platform_tests.support.living import people, person

SETTINGS = """
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, born: date}
    matching: {method: exact, always_link: [email]}
    sources:
      crm: {key: id, deleted: gone, updated: changed, columns: {name: name, email: email, born: born}}
      list: {columns: {name: name, email: email}}
      mirror: {key: [realm, id], mode: replica, version: version, columns: {name: name, email: email}}
"""


class Unwatched:
    def stage_finished(self, result):
        pass


def copy_of(original, folder):
    shutil.copytree(original.folder, folder / "copy")
    return Indexed(folder / "copy", (original.folder / "mdm.yaml").read_text())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    desk = Indexed(tmp_path_factory.mktemp("desk"), SETTINGS)
    crm = [row | {"gone": "", "changed": "2024-01-01", "born": "1980-01-02"} for row in people(10)]
    desk.run(crm=crm, list=people(10, 13))
    return desk


@pytest.fixture
def desk(original, tmp_path):
    return copy_of(original, tmp_path)


def test_a_submitted_record_gets_its_duplicates_and_is_found_at_once_by_every_server(town, tmp_path):
    town = copy_of(town, tmp_path)
    index, other_server = town.open(), town.open()

    known = index.submit("shop", person(30, "new-1"), "app")
    stranger = index.submit("shop", person(500, ""), "app")

    assert (known.source_id, found(known.matches), stranger.matches) == ("new-1", ["crm:30"], [])
    for server in (index, other_server, town.open()):
        (match,) = server.match("shop", person(500, phone=""))
        assert (match.entity_id, match.source_id, match.is_match) == (None, stranger.source_id, True)
    assert index.record("shop", stranger.source_id)["email"] == person(500)["email"]


def test_submitted_records_join_the_next_run_under_the_keys_they_were_given(desk):
    index = desk.open()
    receipts = [
        index.submit("crm", person(1, ""), "app"),
        index.submit("list", person(1), "app"),
        index.submit("mirror", person(1, "a|b", realm="eu", version=3), "app"),
    ]
    plan_project(desk.project, Unwatched())

    desk.run()

    ids = desk.ids()
    assert {ids[f"{receipt.source}:{receipt.source_id}"] for receipt in receipts} == {ids["crm:1"]}
    assert [match.entity_id for match in desk.open().match("crm", person(1))] == [ids["crm:1"]]
    assert not desk.run().published


def test_a_record_submitted_during_a_run_is_found_in_the_new_snapshot(desk):
    old = desk.open()
    desk.run(list=people(10, 14))
    new = desk.open()

    old.submit("crm", person(40), "app")

    assert found(new.match("crm", person(40))) == ["crm:40"]


def test_submitting_a_key_again_replaces_the_record(desk):
    index = desk.open()
    index.submit("crm", person(40), "app")
    index.submit("crm", person(41, "40"), "app")
    index.submit("crm", person(42, "2"), "app")

    assert index.match("crm", person(40)) == []
    assert [match.entity_id for match in index.match("crm", person(42))] == [desk.ids()["crm:2"]]
    desk.run()
    assert desk.open().record("crm", "40")["email"] == person(41)["email"]


@pytest.mark.parametrize(
    ("source", "changes", "message"),
    [
        ("crm", {"name": "", "email": None}, "no value in any"),
        ("crm", {"gone": "yes"}, "cannot be flagged as deleted"),
        ("crm", {"gone": "perhaps"}, "neither true nor false"),
        ("crm", {"changed": "01/02/2024"}, "'changed' must be a time"),
        ("crm", {"born": "01/02/1980"}, "either way round"),
        ("mirror", {}, "needs 'version'"),
        ("mirror", {"version": "soon"}, "a whole number or a time"),
    ],
)
def test_what_a_run_could_not_load_is_refused_and_not_stored(original, source, changes, message):
    with pytest.raises(InputError, match=message):
        original.open().submit(source, person(40, **changes), "app")

    assert original.store.submissions.all() == []
