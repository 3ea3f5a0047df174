import shutil
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from mdm_platform.config.gate import Gate
from mdm_platform.errors import RunHeldError
from mdm_platform.pipeline.results import Observer
from mdm_platform.pipeline.starting import plan_project
from mdm_platform.stewardship.gate import at_fault
from mdm_platform.stewardship.plan import Plan, SourceChanges, limits
from mdm_platform.stewardship.plan.report import Fill
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SETTINGS, Living, people, person


def changes(before, added=0, edited=0, deleted=0, reidentified=0, **filled):
    return SourceChanges(
        before=before, added=added, edited=edited, deleted=deleted, reidentified=reidentified, filled=filled
    )


@pytest.mark.parametrize(
    ("before", "deleted", "reidentified", "held"),
    [(1000, 200, 0, False), (1000, 101, 100, True), (60, 50, 0, False), (60, 0, 51, True), (0, 0, 0, False)],
)
def test_a_run_is_held_past_both_a_fifth_and_fifty_records(before, deleted, reidentified, held):
    source = changes(before, deleted=deleted, reidentified=reidentified)
    assert any(limits.too_many_changes(Gate(), "crm", source)) == held


@pytest.mark.parametrize(
    ("rows", "new", "held"),
    [([10, 5], {1}, False), ([10, 4], {1}, True), ([4, 10], {0}, False), ([10, 1, 9], {1, 2}, False)],
)
def test_only_the_latest_extract_is_held_for_losing_over_half_its_rows(rows, new, held):
    loads = [SimpleNamespace(id=n, name="crm", complete=True, row_count=count) for n, count in enumerate(rows)]
    assert any(limits.lost_rows(Gate(), loads, new, 0)) == held


@pytest.mark.parametrize(
    ("edited", "fed", "before", "after", "held"),
    [
        pytest.param(900, 0, 900, 20, True, id="an extract arrives blank"),
        pytest.param(200, 0, 200, 0, False, id="the field was always sparse"),
        pytest.param(30, 0, 900, 870, False, id="a few people withdrew their number"),
        pytest.param(30, 1000, 900, 870, False, id="a few did so in a feed that repeats every row"),
        pytest.param(30, 30, 900, 870, True, id="a feed arrives blank"),
        pytest.param(3, 3, 900, 897, False, id="a feed too small to judge"),
    ],
)
def test_a_well_filled_field_must_not_arrive_nearly_blank(edited, fed, before, after, held):
    source = changes(1000, edited=edited, phone=Fill(before=before, after=after, arriving=0))
    assert any(limits.lost_values(Gate(), "crm", source, ["phone"], fed)) == held


def test_a_held_run_is_reported_and_a_good_extract_leaves_no_trace_of_it(tmp_path):
    living = Living(tmp_path)
    living.run(crm=people(20))
    with pytest.raises(RunHeldError, match="3 rows, where there were 20") as held:
        living.run(crm=[person(0, city="Tulare"), person(1, email=person(0)["email"]), person(30)])
    plan = Plan.model_validate(living.store.held.get().report)
    report = plan.entities["contact"]
    assert living.store.snapshots.get().number == 1
    assert (report.events["merged"], report.events["retired"], report.changed_cells["city"]) == (1, 18, 1)
    assert [example.after for example in report.examples if example.field == "city"] == ["Tulare"]
    assert "Tulare" not in f"{held.value} {plan.counts()}"

    living.run(crm=[*people(20), person(30)])
    ages = {row["source_id"]: row["_created_at"].day for row in living.table("standardized")}
    assert ages == {**{str(number): 1 for number in range(20)}, "30": 3}
    assert living.ids().items() > living.ids(1).items()
    assert living.store.held.get() is None


def test_a_held_feed_can_be_dropped_or_accepted(tmp_path):
    living = Living(tmp_path)
    living.run(shop=people(40))
    with pytest.raises(RunHeldError, match="phone is nearly blank"):
        living.run(shop=[person(number, phone="n/a") for number in range(12)])
    assert "Withdrew loads 2 (shop)" in mdm("rollback", "--held", "--project", tmp_path).err
    assert not living.run().published
    mdm("loads", "--reinstate", 2, "--project", tmp_path)
    living.run(accept=True)
    assert sum(row["phone"] is None for row in living.table("golden")) == 12


def test_a_plan_leaves_out_a_held_extract_that_a_good_one_replaces(tmp_path):
    living = Living(tmp_path)
    living.run(crm=people(12), shop=[person(0)])
    living.run(shop=[person(0, city="Elko")])
    with pytest.raises(RunHeldError):
        living.run(crm=[person(0, city="Yuma")])
    living.load("crm", people(13))

    planned = plan_project(living.project, Observer())
    assert not any(load.withdrawn for load in living.store.loads.all())
    assert planned == living.run().plan
    assert "Elko" in {row["city"] for row in living.table("golden")}


@pytest.fixture(scope="module")
def purged(tmp_path_factory):
    """A hold on the deletion of crm:0 to crm:69, which came with a good load of another source."""
    living = Living(tmp_path_factory.mktemp("purged"))
    living.run(crm=people(200), shop=people(300, 305))
    with pytest.raises(RunHeldError, match="70 records would be deleted"):
        living.run(crm=people(70, 200), shop=people(305, 307))
    return living.folder


@pytest.fixture
def held(purged, tmp_path):
    return Living(shutil.copytree(purged, tmp_path / "copy"))


@pytest.mark.parametrize(
    ("extract", "published"),
    [
        pytest.param(people(90, 200), False, id="more deletions"),
        pytest.param(people(130), False, id="as many deletions, of other records"),
        pytest.param(people(60, 201), True, id="some of the same deletions"),
    ],
)
def test_accept_covers_the_hold_that_exists_and_nothing_worse(held, extract, published):
    with nullcontext() if published else pytest.raises(RunHeldError, match="not the result that was accepted"):
        held.run(accept=True, crm=extract)
    assert held.store.snapshots.get().number == (2 if published else 1)


def test_an_acceptance_that_names_a_plan_publishes_that_plan_alone(held):
    seen = held.store.held.get().plan_id
    with pytest.raises(RunHeldError, match="held again"):
        held.run(accept=seen, shop=people(307, 308))
    assert mdm("rollback", "--held", "--plan", seen, "--project", held.folder).code == 2
    assert held.run(accept=held.store.held.get().plan_id).published


def test_discarding_lists_and_takes_only_the_loads_at_fault(held):
    assert "load 3 of crm" in mdm("status", "--project", held.folder).out
    said = mdm("rollback", "--held", "--project", held.folder).err
    assert said.index("load 3 of crm: crm.csv") < said.index("Dropped")
    held.run()
    assert {"crm:0", "shop:306"} <= held.ids().keys()


def test_discarding_keeps_a_good_load_of_the_same_source(tmp_path):
    living = Living(tmp_path)
    living.run(shop=people(40))
    blank = living.load("shop", [person(number, phone="") for number in range(30)])
    with pytest.raises(RunHeldError, match="phone is nearly blank"):
        living.run(shop=people(40, 42))
    assert at_fault(living.store, living.store.held.get()) == [blank]


def test_duplicates_that_their_source_has_merged_are_no_loss(tmp_path):
    settings = SETTINGS.replace("crm: {", "crm: {merged_into: winner, ") + "gate: {max_changed_records: 0}\n"
    living, winners = Living(tmp_path, settings), [row | {"winner": ""} for row in people(4)]
    living.run(crm=[*winners, *(row | {"id": f"d{row['id']}"} for row in winners)])
    losers = [row | {"id": f"d{row['id']}", "winner": row["id"]} for row in winners]
    assert living.run(crm=[*winners, *losers]).plan.entities["contact"].sources["crm"].deleted == 4
