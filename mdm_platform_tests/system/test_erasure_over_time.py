"""Erasure in a project whose settings, keys and backups have a past."""

import shutil

import pytest

from mdm_platform.stewardship.erase.ledger import LEDGER_FILE
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.erasing import HER, HERS, ORDERS, erase
from mdm_platform_tests.support.living import Living, files_holding, people, person

LANDED = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, phone: phone}
    matching: {method: exact, always_link: [email]}
    sources:
      crm: {path: crm.csv, key: id, mode: full, columns: {name: name, email: email, phone: phone}}
facts:
  orders: {path: orders.csv, key: order, references: {customer: crm}}
"""
UNDECLARED = LANDED.replace("  crm: {", "  zoho: {").replace("customer: crm", "customer: zoho")
KEYLESS = LANDED.replace("key: id, ", "").partition("facts:")[0]
#: Edits to mdm.yaml, which come before or after an erasure.
EDITS = {
    "source renamed": UNDECLARED.replace("zoho: {", "zoho: {renamed_from: crm, "),
    "type and source renamed without saying so": UNDECLARED.replace("contact:", "party:"),
    "fact table removed": LANDED.partition("facts:")[0],
    "fact table renamed without saying so": LANDED.replace("orders: {", "sales: {"),
    "key changed": LANDED.replace("key: id", "key: email"),
    "key removed": KEYLESS,
    "fields renamed without saying so": LANDED.replace("email: email", "mail: email").replace("[email]", "[mail]"),
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    living = Living(tmp_path_factory.mktemp("published"), LANDED)
    living.write("crm", [HER, *people(1, 4)])
    living.write("orders", ORDERS)
    living.run()
    return living.folder


@pytest.fixture
def landed(published, tmp_path):
    return Living(shutil.copytree(published, tmp_path / "project"), LANDED)


def her_id(living):
    [entity] = living.project.settings.entities
    return next(row["entity_id"] for row in living.table("golden", entity=entity) if row["name"] == HER["name"])


def names(living):
    [entity] = living.project.settings.entities
    return {row["name"] for row in living.table("golden", entity=entity)}


@pytest.mark.parametrize(
    "edit", ["source renamed", "type and source renamed without saying so", "fact table removed", "key changed"]
)
def test_erasure_reaches_what_was_stored_under_earlier_settings(landed, edit):
    landed.configure(EDITS[edit])
    landed.run(accept=True)
    erased = erase(landed, her_id(landed), "--yes")
    assert erased.code == 0, erased.err
    assert files_holding(landed.store.root, HERS) == {}
    assert names(landed) == {row["name"] for row in people(1, 4)}


@pytest.mark.parametrize("edit", [edit for edit in EDITS if edit != "fact table removed"])
def test_no_edit_to_the_settings_lets_her_back_in(landed, edit):
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    landed.configure(EDITS[edit])
    landed.run(accept=True)
    landed.write("crm", [HER | {"phone": "415-867-4242"}, *people(1, 5)])
    landed.write("orders", [*ORDERS, ORDERS[1] | {"order": 3}])
    landed.run(accept=True)
    assert files_holding(landed.store.root, HERS) == {}
    assert names(landed) == {row["name"] for row in people(1, 5)}


def test_she_gets_in_when_she_returns_under_a_new_key_but_not_from_a_file_that_was_waiting(landed):
    landed.write("crm", [HER, HER | {"id": "k-77302", "phone": ""}, *people(1, 4)])
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    landed.run()
    assert files_holding(landed.store.root, HERS) == {}
    landed.write("crm", [HER | {"id": "k-90000"}, *people(1, 4)])
    landed.run()
    assert "crm:k-90000" in landed.ids()


def test_waiting_submissions_go_if_a_run_would_have_joined_them_to_her(landed):
    submit = landed.store.submissions.add
    submit("crm", "a", {"id": "a", "name": "Izzy Quenneville", "email": HER["email"], "phone": None}, "app")
    submit("crm", "b", {"id": "b", "name": "Odo Brandt", "email": "odo@postbox.net", "phone": "415-867-0001"}, "app")
    submit("crm", "2", {"id": "2", "name": "Y. Quenneville", "email": HER["email"], "phone": None}, "app")
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    landed.run()
    assert files_holding(landed.store.root, HERS) == {}
    assert names(landed) == {"Odo Brandt", *(row["name"] for row in people(1, 4))}


def test_a_second_entity_type_that_reads_her_row_loses_it_too(landed):
    homes = "  home: {kind: location, fields: {phone: phone}, matching: {method: exact}, sources: {homes: SOURCE}}"
    source = "{path: crm.csv, key: id, mode: full, columns: {phone: phone}}"
    landed.configure(LANDED.replace("facts:", f"{homes.replace('SOURCE', source)}\nfacts:"))
    landed.run()
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    assert files_holding(landed.store.root, HERS) == {}
    assert len(landed.table("golden", entity="home")) == 3


def test_a_value_that_a_steward_set_goes_from_the_reasons_of_other_decisions(landed):
    decide = ["decide", "--project", landed.folder]
    mdm(*decide, "override", "crm:k-77301", "email", "mendocino@postbox.net")
    mdm(*decide, "no-match", "crm:1", "crm:2", "--reason", "Heard from mendocino@postbox.net")
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    assert files_holding(landed.store.root, HERS) == {}


def test_an_audit_forgets_her_pairs_and_keeps_the_others(landed):
    landed.write("crm", [HER, HER | {"id": "k-77302"}, *people(1, 4), person(1, "twin")])
    landed.run()
    assert "k-77302" in landed.succeed("audit", "--next", 10).out
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    assert files_holding(landed.store.root, HERS) == {}
    assert "twin" in landed.succeed("audit", "--next", 10).out


def test_consumers_and_the_log_learn_the_id_and_no_key(landed):
    erased_id = her_id(landed)
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    row = {"source": None, "source_id": None, "old_entity_id": erased_id, "new_entity_id": None}
    assert landed.table("changes") == [row]
    assert [(row["entity_id"], row["change"]) for row in landed.table("golden_changes")] == [(erased_id, "erased")]
    assert erased_id in erase(landed, "--log").out


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_restored_backup_repeats_the_erasures_that_came_after_it(landed, tmp_path, elsewhere):
    assert mdm("backup", tmp_path / "backup", "--project", landed.folder).code == 0
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    shutil.rmtree(landed.store.root)
    folder = tmp_path / "elsewhere" if elsewhere else landed.folder
    assert "Repeated" in mdm("restore", tmp_path / "backup", "--project", folder).err
    restored = Living(folder, LANDED)
    restored.write("crm", [HER, *people(1, 5)])
    restored.run()
    assert files_holding(restored.store.root, HERS) == {}
    assert len(restored.store.erasures.all()) == 1


def test_a_restored_backup_repeats_an_erasure_that_was_logged_before_there_was_a_ledger(landed, tmp_path):
    assert mdm("backup", tmp_path / "backup", "--project", landed.folder).code == 0
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    (landed.folder / LEDGER_FILE).unlink()
    with landed.store.database.begin() as connection:  # As the migration from format 1 leaves them.
        connection.exec_driver_sql("update erasures set feeds = null, entity_id = null")
        connection.exec_driver_sql("update erasure_marks set erasure_id = null")
        connection.exec_driver_sql("delete from erasure_marks where kind <> 'key'")
    landed.run()
    shutil.rmtree(landed.store.root)
    assert "Repeated" in mdm("restore", tmp_path / "backup", "--project", landed.folder).err
    assert files_holding(landed.store.root, HERS) == {}


def test_a_rollback_says_that_a_golden_record_which_she_shared_is_blank_until_the_next_run(landed):
    landed.decide("match", "crm:k-77301", "crm:1")
    shared = landed.run().snapshot.number
    landed.decide("undo", 1)
    landed.run()
    assert erase(landed, "crm:k-77301", "--yes").code == 0
    assert "is blank until the next run" in " ".join(landed.succeed("rollback", shared).err.split())
    assert None in names(landed)
    landed.run()
    assert names(landed) == {row["name"] for row in people(1, 4)}


@pytest.fixture
def reused(landed):
    """Her key has gone to person 7, and she keeps a second record."""
    landed.write("crm", [HER, HER | {"id": "k-77302"}, *people(1, 4)])
    landed.run()
    landed.write("crm", [HER | {"id": "k-77302"}, person(7, "k-77301"), *people(1, 4)])
    landed.write("orders", [*ORDERS, {"order": 3, "customer": "k-77301", "item": "teapot"}])
    landed.run()
    return landed


def test_the_former_holder_of_a_key_goes_and_the_present_one_stays(reused):
    kept = reused.ids()["crm:k-77301"]
    assert erase(reused, "crm:k-77302", "--yes").code == 0
    reused.run()
    assert files_holding(reused.store.root, ["ysolde", "quenneville", "8675309", "k-77302", "locket"]) == {}
    assert [row["item"] for row in reused.table("orders", entity="_facts")] == ["kettle", "teapot"]
    assert reused.ids()["crm:k-77301"] == kept


def test_erasing_the_present_holder_of_a_key_spares_the_other_records_of_the_former(reused):
    kept = reused.ids()["crm:k-77302"]
    assert erase(reused, "crm:k-77301", "--yes").code == 0
    reused.run()
    assert files_holding(reused.store.root, [person(7)["email"]]) == {}
    assert (reused.ids()["crm:k-77302"], len(reused.ids())) == (kept, 4)
