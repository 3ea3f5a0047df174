"""Records' parents as a tree of entities."""

import random

import pytest

from mdm_platform import tables
from mdm_platform.pipeline.stages.hierarchy import HIERARCHY
from mdm_platform.stages.hierarchy import build_hierarchy
from mdm_platform_tests.support.golden import entity_type, prepare, record


def firm(reference, parent=None, *, day=0):
    """Its entity is named after its key, so a:P and b:P are one."""
    return record(reference, entity=reference[2:], day=day, _parent=parent)


def build(engine, records, *, decided=(), primaries=(), **settings):
    """`decided` holds stewards' (child, parent) in order. Returns the summary, and each entity's parent."""
    entity = entity_type({"note": "passthrough"}, **settings)
    prepare(engine, entity, records, primaries=primaries, extra_columns=["_parent"])
    rows = [
        (*child.split(":"), *(parent.split(":") if parent else (None, None)), sequence)
        for sequence, (child, parent) in enumerate(decided)
    ]
    engine.register("parents", tables.from_tuples(tables.PARENTS, rows))
    summary = build_hierarchy(engine, entity)
    return summary, {row["entity_id"]: row["parent_entity_id"] for row in engine.rows("select * from hierarchy")}


def rows_of(engine, table):
    return sorted(tuple(row.values()) for row in engine.rows(f"select * from {table}"))


def test_trees_of_different_sources_are_joined_where_their_records_are_one_entity(engine):
    records = [firm("a:Top", "Top"), firm("a:Mid", "Top"), firm("b:Mid"), firm("b:Low", "Mid"), firm("b:Own", "Top")]
    summary, _ = build(engine, records)
    assert rows_of(engine, "hierarchy") == [
        ("Low", "Mid", "Top", 2),
        ("Mid", "Top", "Top", 1),
        ("Own", None, "Own", 0),
        ("Top", None, "Top", 0),
    ]
    assert summary == {"children": 2, "deepest": 2, "conflicting_parents": 0, "cycles": 0, "orphaned_parents": 1}


DISPUTED = [firm("a:P"), firm("b:Q"), firm("c:R"), firm("a:C", "P", day=1), firm("b:C", "Q", day=5)]


@pytest.mark.parametrize(
    ("settings", "parent"),
    [({}, "Q"), ({"survivorship": {"source_priority": ["a"]}}, "P"), ({"primaries": ["a:C"]}, "P")],
)
def test_survivorship_chooses_among_parents_and_the_doubt_is_listed(engine, settings, parent):
    assert build(engine, DISPUTED, **settings)[1]["C"] == parent
    assert rows_of(engine, "hierarchy_conflicts") == [("C", "parents", each, each == parent) for each in "PQ"]


@pytest.mark.parametrize(("decided", "parent"), [("c:R", "R"), (None, None)])
def test_a_stewards_latest_parent_settles_it(engine, decided, parent):
    assert build(engine, DISPUTED, decided=[("b:C", "a:P"), ("a:C", decided)])[1]["C"] == parent
    assert rows_of(engine, "hierarchy_conflicts") == []


@pytest.mark.parametrize("decided", ["c:Gone", "b:C"])
def test_a_stewards_parent_that_is_deleted_or_merged_with_its_child_lapses(engine, decided):
    assert build(engine, DISPUTED, decided=[("a:C", decided)])[1]["C"] == "Q"


def test_a_cycle_loses_its_stalest_link_and_never_a_stewards(engine):
    records = [firm("a:A", "B", day=3), firm("a:B", "C", day=1), firm("a:C", "A", day=2), firm("a:D", "A")]
    assert build(engine, records)[1] == {"A": "B", "B": None, "C": "A", "D": "A"}
    assert rows_of(engine, "hierarchy_conflicts") == [("B", "cycle", "C", False)]
    assert build(engine, records, decided=[("a:B", "a:C")])[1] == {"A": "B", "B": "C", "C": None, "D": "A"}


def test_a_steward_who_turns_a_link_round_is_not_asked_again(engine):
    assert build(engine, [firm("a:A", "B"), firm("a:B")], decided=[("a:B", "a:A")])[1] == {"A": None, "B": "A"}
    assert rows_of(engine, "hierarchy_conflicts") == []


def test_each_check_counts_what_it_names(engine):
    def failures():
        checks = HIERARCHY.checks(entity_type({"note": "passthrough"}))
        return {check.name for check in checks if engine.scalar(f"select {check.metric} from {check.rows}")}

    build(engine, [*DISPUTED, firm("a:X", "Y"), firm("a:Y", "X"), firm("a:Z", "Gone")])
    doubts = {"parents_agree", "no_cycles", "parents_exist"}
    assert failures() == doubts
    engine.create("hierarchy", "select * from hierarchy where entity_id <> 'Q'")
    assert failures() == doubts | {"one_place_for_each_id", "children_follow_parents"}
    build(engine, [firm("a:P"), firm("a:C", "P")])
    assert failures() == set()


@pytest.mark.parametrize("seed", range(3))
def test_random_parents_give_the_forest_that_walking_them_gives(engine, seed):
    chance = random.Random(seed)
    nodes = [str(number) for number in range(300)]
    days = dict(zip(nodes, chance.sample(range(300), 300), strict=True))
    # Runs of neighbours make deep chains, which the other links close into cycles of many lengths.
    parents = {
        node: chance.choices([nodes[at - 1], nodes[min(at + chance.randrange(20), 299)], None], [12, 2, 1])[0]
        for at, node in enumerate(nodes)
    }
    summary, _ = build(engine, [firm(f"a:{node}", parents[node], day=days[node]) for node in nodes])

    def path(node):
        walked = [node]
        while parents[walked[-1]] not in (None, *walked):
            walked.append(parents[walked[-1]])
        return walked

    for node in nodes:
        if last := parents[(walked := path(node))[-1]]:
            parents[min(walked[walked.index(last) :], key=days.get)] = None
    assert summary["cycles"] > 1
    assert rows_of(engine, "hierarchy") == sorted((n, parents[n], path(n)[-1], len(path(n)) - 1) for n in nodes)
