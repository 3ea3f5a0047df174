"""What a run takes from its parent snapshot, and when it must not."""

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.comparing import comparable
from mdm_platform_tests.support.contacts import contacts
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

CHANGED = [person(0, city="Tulare"), person(1, phone=""), *people(2, 9), person(20)]


@pytest.fixture
def living(tmp_path):
    living = Living(tmp_path)
    living.run(crm=people(10), shop=[person(2, "s2", phone="020 7946 0958")])
    return living


def golden_rows_remade(living):
    """By the last run, whose result must be that of a full one."""
    summary = living.store.snapshots.get().manifest.summaries["contact"]["survivorship"]
    tables = ("standardized", "golden", "lineage", "golden_history")
    incremental = [comparable(living, "contact", table) for table in tables]
    living.run(full=True)
    assert incremental == [comparable(living, "contact", table) for table in tables]
    return summary["outdated"] if summary["incremental"] else "all"


def test_untouched_entities_are_carried_over_and_the_plan_counts_the_rest(living):
    plan = living.run(crm=CHANGED).plan.entities["contact"]
    assert golden_rows_remade(living) == 4
    crm, shop = plan.sources["crm"], plan.sources["shop"]
    assert (crm.before, crm.added, crm.edited, crm.deleted) == (10, 1, 2, 1)
    assert (shop.before, shop.added, shop.edited, shop.deleted) == (1, 0, 0, 0)
    assert crm.filled["city"].model_dump() == {"before": 10, "after": 10, "arriving": 3}
    assert plan.changed_cells == {"city": 1, "phone": 1}


def test_another_region_reads_the_same_phones_differently(living):
    living.configure(SETTINGS.replace("region: US", "region: GB"))
    living.run(accept=True)
    assert golden_rows_remade(living) == "all"


def test_nothing_is_carried_over_from_a_snapshot_that_an_erasure_rewrote(living):
    living.run(crm=[*people(10), person(30)])
    assert mdm("erase", "crm:3", "--yes", "--project", living.folder).code == 0
    living.run(crm=[*people(10), person(31)])
    assert golden_rows_remade(living) == "all"


def test_nothing_is_carried_over_from_a_rollback_even_through_a_run_that_left_its_tables_alone(living):
    living.run(crm=people(11))
    assert mdm("rollback", 1, "--project", living.folder).code == 0
    assert living.run(orders=[{"order": "o1", "customer": "1"}]).published
    living.run(crm=CHANGED)
    assert golden_rows_remade(living) == "all"


def test_an_edited_check_or_limit_disturbs_nothing(living):
    checked = "    quality: {expectations: [{expect: column_values_to_not_be_null, column: name}]}\n    sources:"
    living.configure(SETTINGS.replace("    sources:", checked) + "limits: {threads: 1}")
    living.run(crm=CHANGED)
    assert golden_rows_remade(living) == 4


def test_a_row_that_tips_the_order_of_day_and_month_changes_every_date(tmp_path):
    living = Living(tmp_path, SETTINGS.replace("city: city}\n    matching", "city: date}\n    matching"))
    living.run(crm=[person(0, city="01/02/1990"), person(1, city="")])
    living.run(crm=[person(0, city="01/02/1990"), person(1, city="25/02/1990")], accept=True)
    assert sorted(str(row["city"]) for row in living.table("golden_clean")) == ["1990-02-01", "1990-02-25"]
    assert golden_rows_remade(living) == "all"


def test_a_feed_whose_times_tip_the_order_of_day_and_month_is_read_again_whole(tmp_path):
    living = Living(tmp_path, SETTINGS.replace("shop: {key: id,", "shop: {key: id, created: city,"))
    living.run(shop=[person(0, city="01/02/2020"), person(1, city="03/01/2020")])
    living.run(shop=[person(2, city="25/02/2020")])
    oldest_first = sorted(living.table("standardized"), key=lambda row: row["_rid"])
    assert [(row["source_id"], row["_created_at"].month) for row in oldest_first] == [("1", 1), ("0", 2), ("2", 2)]


def test_a_late_load_and_a_withdrawn_one_are_followed(living):
    living.load("shop", [person(2, "s2", city="Tulare")], day=40)
    living.run()
    late = living.load("shop", [person(2, "s2", city="Visalia"), person(5, "s5")], day=30)
    living.run()
    assert {row["source_id"]: row["city"] for row in living.table("standardized")}["s2"] == "Tulare"
    assert living.ids()["shop:s5"] == living.ids()["crm:5"]
    living.succeed("loads", "--withdraw", late.id)
    living.run(accept=True)
    assert "shop:s5" not in living.ids()
    assert golden_rows_remade(living) == 1


def test_a_record_from_before_the_year_one_finds_its_place(tmp_path):
    living = Living(tmp_path, SETTINGS.replace("shop: {key: id,", "shop: {key: id, created: city,"))
    living.run(shop=[person(number, city="2020-01-01") for number in range(3)])
    living.run(shop=[person(3, city="0001-01-01T00:00:00+01:00")])
    assert min(living.table("crosswalk"), key=lambda row: row["_rid"])["source_id"] == "3"


def test_a_source_that_moves_to_another_type_takes_the_references_to_it_along(tmp_path):
    def settings(owner, other):
        def firms(*sources):
            listed = {source: {"key": "id", "columns": {"name": "name"}} for source in sources}
            return {"kind": "organization", "fields": {"name": "organization_name"}, "sources": listed}

        contact = contacts(crm={"references": {"firm": "erp"}})
        return {"entities": {"contact": contact, owner: firms("erp", owner), other: firms(other)}}

    living = Living(tmp_path, settings("buyer", "vendor"))
    firm = [{"id": "f", "name": "Juniper Freight"}]
    living.run(crm=[person(1, firm="f")], erp=firm, buyer=firm, vendor=firm)
    living.configure(settings("vendor", "buyer"))
    living.run(accept=True)
    [golden], [vendor] = living.table("golden"), living.table("golden", entity="vendor")
    assert golden["vendor_entity_id"] == vendor["entity_id"]
