"""A preview is held against the run that follows it."""

import random

import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions import rulings_in_force
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.stewardship.decisions.log import standing
from mdm_platform.stewardship.preview import preview
from mdm_platform_tests.support.directory import Directory


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return Directory.create(tmp_path_factory.mktemp("directory"))


def tried(directory, decide):
    project, store = directory.project, directory.store
    (entry,) = standing([decide(Desk(project, store, "steward", dry_run=True))])
    basis = Basis.of(store, store.snapshots.get(), "person")
    return preview(store, basis, rulings_in_force(store, project, "person"), entry)


def test_records_that_only_hung_on_the_one_split_off_are_named(directory):
    found = tried(directory, lambda desk: desk.move(Record("shop", "link"), None))
    assert [len(side) for side in (found.before, found.after)] == [1, 3]
    assert (found.leaving, found.joining, found.is_met) == (["shop:last"], [], True)
    assert not directory.store.decisions.all()


def test_a_merge_names_the_override_that_it_drops_unless_its_value_stays(directory):
    for key, value in (("2", "Leeds"), ("3", "York"), ("4", "York")):
        directory.desk().override(f"crm:{key}", "city", value, until_changed=False)
    drops = tried(directory, lambda desk: desk.match(Record("crm", "2"), Record("shop", "3")))
    keeps = tried(directory, lambda desk: desk.match(Record("crm", "3"), Record("shop", "4")))
    assert ([one.value for one in drops.dropped], keeps.dropped) == (["Leeds"], [])


def test_a_merge_that_a_no_match_breaks_up_says_who_leaves(directory):
    directory.desk().no_match(Record("shop", "5"), Record("shop", "6"))
    found = tried(directory, lambda desk: desk.match(Record("crm", "5"), Record("crm", "6")))
    assert found.is_met
    assert found.leaving in (["shop:5"], ["shop:6"])


def test_the_next_run_makes_the_entities_and_golden_records_that_were_shown(directory):
    chance = random.Random(18)
    free = iter(chance.sample([number for number in range(7, 40) if number not in (21, 22)], 10))

    def record():
        return Record(chance.choice(["crm", "shop"]), str(next(free)))

    a, b, c, d, e, f, g = (record() for _ in range(7))
    decisions = [
        lambda desk: desk.match(a, b, primary=b),
        lambda desk: desk.move(c, str(d)),
        lambda desk: desk.move(e, None),
        lambda desk: desk.no_match(Record("crm", f.id), Record("shop", f.id)),
        lambda desk: desk.no_match(Record("shop", "first"), Record("shop", "last")),
        lambda desk: desk.move(Record("leads", "known"), str(g)),
    ]
    shown = []
    for decide in decisions:
        shown += tried(directory, decide).after
        decide(directory.desk())
    with DuckDBEngine() as engine:
        directory.run().store.snapshots.get().read(engine, "person", "golden")
        published = {frozenset(row["source_ids"]): row for row in engine.rows("select * from golden")}
    assert len(shown) >= 9
    for entity in shown:
        assert entity.golden.items() <= published[frozenset(entity.records)].items()
