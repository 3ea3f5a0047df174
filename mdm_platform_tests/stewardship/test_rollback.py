import shutil

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

WATCHED = SETTINGS.replace("crm: {", "crm: {path: crm.csv, ")


@pytest.fixture(scope="module")
def spoilt(tmp_path_factory):
    """Snapshot 2 merged 1 into 0, deleted 2 and added 9."""
    living = Living(tmp_path_factory.mktemp("spoilt"), WATCHED)
    for rows in people(5), [person(0), person(1, email=person(0)["email"]), *people(3, 5), person(9)]:
        living.write("crm", rows)
        living.run()
    return living


@pytest.fixture
def living(spoilt, tmp_path):
    return Living(shutil.copytree(spoilt.folder, tmp_path / "project"), WATCHED)


def command(living, *arguments):
    return mdm(*arguments, "--project", living.folder)


def test_rollback_republishes_the_past_and_the_next_run_leaves_it_so(living):
    good, bad = living.ids(1), living.ids(2)
    assert command(living, "rollback", 1).code == 0
    assert (living.ids(3), living.table("golden", 3)) == (good, living.table("golden", 1))
    assert {row["source_id"] for row in living.table("changes")} == {"1", "2", "9"}
    assert {("restored", good["crm:1"]), ("restored", good["crm:2"]), ("retired", bad["crm:9"])} < living.events()
    current = [row["entity_id"] for row in living.table("golden_history") if row["valid_to"] is None]
    assert sorted(current) == sorted(good.values())
    assert not living.run().published

    living.write("crm", [*people(5), person(8)])
    living.run()
    assert living.ids().items() > good.items()
    assert living.ids()["crm:8"] not in bad.values()


def test_a_rollback_can_be_rolled_back(living):
    for number in 1, 2:
        command(living, "rollback", number)
    assert living.ids(4) == living.ids(2)
    assert "withdrawn" not in command(living, "loads").out
    assert "rollback to 2" in command(living, "snapshots").out


@pytest.mark.parametrize("arguments", [[], [2], [3], [0], ["--held"], [1, "--held"]])
def test_a_rollback_to_nowhere_changes_nothing(living, arguments):
    assert command(living, "rollback", *arguments).code == 2
    assert living.store.snapshots.get().number == 2


def test_every_id_can_still_be_looked_up_after_pruning(living):
    ids = living.ids(1)
    assert command(living, "prune", "--before", "2001-01-01").code == 0
    assert len(living.store.snapshots.all()) == 2
    command(living, "prune", "--keep", 1)
    assert "pruned" in command(living, "export", "golden", "--snapshot", 1).err
    assert f"leads to {ids['crm:0']}" in command(living, "lookup", ids["crm:1"]).out
    assert "is retired" in command(living, "lookup", ids["crm:2"]).out
    assert f"absorbed {ids['crm:1']}" in command(living, "lookup", "crm:1").out
    assert command(living, "lookup", "it's unknown").code == 2


def test_a_restored_backup_carries_on_where_the_project_stood(living, tmp_path):
    backup, elsewhere = tmp_path / "backup", tmp_path / "elsewhere"
    command(living, "decide", "no-match", "crm:0", "crm:1")
    assert [command(living, "backup", backup).code for _ in range(2)] == [0, 2]
    assert "already holds state" in command(living, "restore", backup).err
    first = living.ids(1)
    shutil.rmtree(living.folder)

    assert mdm("restore", backup, "--project", elsewhere).code == 0
    restored = Living(elsewhere, WATCHED)
    restored.run()
    assert restored.ids(1) == first
    assert restored.ids(3)["crm:1"] == first["crm:1"]


def test_a_type_that_was_rolled_back_out_of_existence_has_no_review_and_no_report(living, tmp_path):
    firms = "  firm: {kind: organization, fields: {name: organization_name}, sources: {erp: {columns: {name: name}}}}"
    living.configure(WATCHED.replace("facts:", f"{firms}\nfacts:"))
    living.run()
    assert command(living, "rollback", 2).code == 0
    refused = command(living, "review", "--entity", "firm")
    assert (refused.code, "no records of the entity type 'firm'" in refused.err) == (2, True)
    assert command(living, "report", "--output", tmp_path / "report.html").code == 0


def test_a_field_cannot_be_overridden_before_it_is_published(living):
    living.configure(WATCHED.replace("fields: {", "fields: {note: text, "))
    refused = command(living, "decide", "override", "crm:0", "note", "Prefers letters")
    assert (refused.code, "has not been published yet" in refused.err) == (2, True)
