import shutil

import pytest

from mdm_platform.errors import InputError, RunHeldError
from mdm_platform.realtime.index import Index
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

ORDERS = [{"order": "A1", "customer": "1"}]
RENAMED = """
region: US
entities:
  party:
    renamed_from: contact
    kind: person
    fields: {name: person_name, mail: {type: email, renamed_from: email}, cell: {type: phone, renamed_from: phone},
      city: city}
    matching: {method: exact, always_link: [mail]}
    sources:
      zoho: {renamed_from: crm, key: id, mode: full, columns: &all {name: name, mail: email, cell: phone, city: city}}
      shop: {key: id, deleted: gone, columns: *all}
      list: {mode: full, columns: *all}
facts:
  sales: {renamed_from: orders, key: order, references: {customer: zoho}}
"""


@pytest.fixture(scope="module")
def decided(tmp_path_factory):
    living = Living(tmp_path_factory.mktemp("decided"))
    living.load("shop", [person(1, "s1", city="Elko")], day=1)
    living.load("crm", [*people(4), person(3, "twin")], day=1)
    living.run(orders=ORDERS)
    for decision in (["no-match", "crm:3", "crm:twin"], ["override", "crm:2", "phone", "415-555-0999"]):
        assert mdm("decide", *decision, "--project", living.folder).code == 0
    living.run()
    return living.folder


@pytest.fixture
def living(decided, tmp_path):
    return Living(shutil.copytree(decided, tmp_path / "copy"))


def cells(living, table, entity):
    """Without the columns' names, and under the sources' first names."""
    rows = living.table(table, entity=entity)
    for row in (row for row in rows if "source_ids" in row):
        row["source_ids"] = sorted(record.replace("zoho:", "crm:") for record in row["source_ids"])
    return sorted(repr(list(row.values())).replace("'zoho'", "'crm'") for row in rows)


def test_renaming_everything_changes_nothing_but_the_names(living):
    tables = ("crosswalk", "golden", "golden_history", "id_events")
    before = {table: cells(living, table, "contact") for table in tables}
    living.configure(RENAMED)
    outcome = living.run()
    assert {table: cells(living, table, "party") for table in tables} == before
    assert outcome.snapshot.manifest.pins.models == {"party": 1}
    assert (outcome.plan.entities["party"].changed_cells, living.table("changes", entity="party")) == ({}, [])
    assert "415-555-0999" in {row["cell"] for row in living.table("golden", entity="party")}
    assert [row["order"] for row in living.table("sales", entity="_facts")] == ["A1"]
    assert "zoho:3 and zoho:twin" in mdm("decide", "log", "--project", living.folder).out

    living.configure(RENAMED.replace("renamed_from: crm, ", "").replace("    renamed_from: contact\n", ""))
    assert not living.run().published


def test_earlier_snapshots_answer_under_the_new_names_before_any_run(living):
    living.configure(RENAMED)
    exported = mdm("export", "golden", "--snapshot", 1, "--entity", "party", "--project", living.folder).out
    assert exported.startswith("entity_id,name,mail,cell,") and "zoho:1" in exported
    index = Index.open(living.store, living.store.snapshots.get(), "party")
    assert [match.source for match in index.match("zoho", person(2, "new"))] == ["zoho"]


def test_a_rename_that_was_only_planned_can_be_taken_back(living):
    living.configure(RENAMED)
    assert mdm("plan", "--project", living.folder).code == 0
    living.configure(SETTINGS)
    assert not living.run().published


def test_a_rollback_across_a_rename_keeps_the_new_names(living):
    first = living.ids(1)
    living.configure(RENAMED)
    living.run(zoho=people(6))
    assert mdm("rollback", 1, "--project", living.folder).code == 0
    ids = {f"{row['source']}:{row['source_id']}": row["entity_id"] for row in living.table("crosswalk", entity="party")}
    assert ids == {record.replace("crm:", "zoho:"): entity_id for record, entity_id in first.items()}


@pytest.mark.parametrize(
    ("declaration", "former"),
    [("renamed_from: crm, ", "crm"), (", renamed_from: phone", "phone"), ("    renamed_from: contact\n", "contact")],
)
def test_an_undeclared_rename_is_held_with_its_remedy(living, declaration, former):
    before = cells(living, "crosswalk", "contact")
    living.configure(RENAMED.replace(declaration, ""))
    with pytest.raises(RunHeldError, match=f"`renamed_from: {former}`"):
        living.run(zoho=[*people(4), person(3, "twin")])
    living.configure(RENAMED)
    living.run()
    assert cells(living, "crosswalk", "party") == before


def test_two_sources_can_swap_names_and_an_old_name_can_go_to_a_new_source(living):
    before = living.ids()
    swapped = SETTINGS.replace("      crm: {", "      SHOP: {renamed_from: crm, ")
    swapped = swapped.replace("      shop: {", "      crm: {renamed_from: shop, ").replace("SHOP", "shop")
    living.configure(swapped.replace("customer: crm", "customer: shop"))
    living.run()
    assert (living.ids()["shop:2"], living.ids()["crm:s1"]) == (before["crm:2"], before["shop:s1"])
    assert not living.run().published

    renamed = SETTINGS.replace("      crm: {", "      zoho: {renamed_from: shop, ").replace(
        "customer: crm", "customer: zoho"
    )
    renamed = renamed.replace("      shop: {", "      crm: {")
    living.configure(renamed)
    living.run()
    living.configure(renamed.replace("      list:", "      shop: {key: id, columns: *columns}\n      list:"))
    living.run(shop=[person(9, 2)])
    assert living.ids()["zoho:2"] == before["crm:2"] != living.ids()["shop:2"]


def test_a_former_name_that_is_still_in_use_is_refused(living):
    with pytest.raises(InputError, match="'crm' is still in"):
        living.configure(SETTINGS.replace("shop: {", "shop: {renamed_from: crm, "))
