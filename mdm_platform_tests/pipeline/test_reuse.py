"""What a run takes from its parent snapshot, and when it must not."""

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

CHANGED = [person(0, city="Tulare"), person(1, phone=""), *people(2, 9), person(20)]


@pytest.fixture
def living(tmp_path):
    living = Living(tmp_path)
    living.run(crm=people(10), shop=[person(2, "s2", phone="020 7946 0958")])
    return living


def golden_rows_reused(living):
    """By the last run, whose result must be that of a full one."""
    reused = living.store.snapshots.get().manifest.summaries["contact"]["survivorship"]["reused"]
    tables = ("standardized", "golden", "lineage", "golden_history")
    incremental = [living.table(table) for table in tables]
    living.run(full=True)
    assert incremental == [living.table(table) for table in tables]
    return reused


def test_untouched_entities_are_carried_over_and_the_plan_counts_the_rest(living):
    plan = living.run(crm=CHANGED).plan.entities["contact"]
    assert golden_rows_reused(living) == 7
    crm, shop = plan.sources["crm"], plan.sources["shop"]
    assert (crm.before, crm.added, crm.edited, crm.deleted) == (10, 1, 2, 1)
    assert (shop.before, shop.added, shop.edited, shop.deleted) == (1, 0, 0, 0)
    assert crm.filled["city"].model_dump() == {"before": 10, "after": 10, "arriving": 3}
    assert plan.changed_cells == {"city": 1, "phone": 1}


def test_another_region_reads_the_same_phones_differently(living):
    living.configure(SETTINGS.replace("region: US", "region: GB"))
    living.run(accept=True)
    assert golden_rows_reused(living) == 0


def test_nothing_is_carried_over_from_a_snapshot_that_an_erasure_rewrote(living):
    living.run(crm=[*people(10), person(30)])
    assert mdm("erase", "crm:3", "--yes", "--project", living.folder).code == 0
    living.run(crm=[*people(10), person(31)])
    assert golden_rows_reused(living) == 0


def test_a_rollback_can_be_built_on(living):
    living.run(crm=people(11))
    assert mdm("rollback", 1, "--project", living.folder).code == 0
    living.run(crm=CHANGED)
    assert golden_rows_reused(living) == 7
