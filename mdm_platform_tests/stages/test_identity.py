"""Records are letters, a is the oldest, and "ab cd" is two clusters."""

import random
from collections import Counter
from functools import partial
from uuid import UUID

import pyarrow as pa
import pytest

from mdm_platform.stages.identity import STORED, assign_ids, restore_ids, successors
from mdm_platform.stages.identity.settled import settle_nothing
from mdm_platform.tables import PRIMARIES
from mdm_platform_tests.support.identity_model import IdentityModel

RECORDS = pa.schema(
    [("_rid", pa.int64()), ("source", pa.string()), ("source_id", pa.string()), ("_hash", pa.string())]
).append(pa.field("cluster", pa.int64()))


class Master:
    """Runs the stage snapshot after snapshot. Separate worlds share a run, each as a source of its own."""

    def __init__(self, engine, folder, entity="person"):
        self.engine, self.folder, self.entity = engine, folder, entity
        self.snapshot, self.edits = 0, Counter()

    def run(self, clusters, edited="", primaries="", moved=""):
        return self.run_worlds({"s": (clusters.split(), edited, primaries)}, moved)["s"]

    def run_worlds(self, worlds, moved=""):
        self.edits.update((source, record) for source, world in worlds.items() for record in world[1])
        oldest = {
            (s, record): min(cluster) for s, world in worlds.items() for cluster in world[0] for record in cluster
        }
        rids = {key: rid for rid, key in enumerate(sorted(oldest), 1)}
        rows = [(rids[s, r], s, r, str(self.edits[s, r]), rids[s, first]) for (s, r), first in oldest.items()]
        primaries = [(s, r, 99 - rank) for s, world in worlds.items() for rank, r in enumerate(world[2])]
        for name, schema, data in ("records", RECORDS, rows), ("primaries", PRIMARIES, primaries):
            table = pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in data], schema)
            self.engine.register(name, table)
        self.engine.view("moved", f"select source, source_id from records where source_id = '{moved}'")
        self.engine.view("clusters", "select _rid, cluster from records")
        return {source: {} for source in worlds} | self._publish(assign_ids)

    def roll_back(self, target):
        return self._publish(partial(restore_ids, target=partial(self._table, target)))["s"]

    def events(self):
        rows = self.engine.rows(f"select * from id_events where snapshot = {self.snapshot}")
        return {(row["event"], row["entity_id"], row["other_entity_id"]) for row in rows}

    def changes(self):
        rows = self.engine.rows("select * from changes")
        return {row["source_id"]: (row["old_entity_id"], row["new_entity_id"]) for row in rows}

    def _publish(self, stage):
        previous = partial(self._table, self.snapshot)
        self.snapshot += 1
        stage(self.engine, self.entity, snapshot=self.snapshot, previous=previous)
        for name in STORED:
            self.engine.write(f"select * from {name}", self.folder / str(self.snapshot) / name)
        ids = {}
        for row in self.engine.rows("select * from crosswalk"):
            ids.setdefault(row["source"], {})[row["source_id"]] = row["entity_id"]
        return ids

    def _table(self, snapshot, name):
        return self.folder / str(snapshot) / name if snapshot and name in STORED else None


@pytest.fixture
def master(engine, tmp_path):
    return Master(engine, tmp_path / "snapshots")


def test_a_first_run_mints_the_same_uuids_everywhere(master):
    ids = master.run("ba c")
    assert ids["a"] == ids["b"] == "744bd37f-d5b9-86ef-811a-607ba22483d5"
    assert UUID(ids["c"]).version == 8
    assert master.events() == {("created", ids["a"], None), ("created", ids["c"], None)}


def test_entity_types_never_share_an_id(master, engine, tmp_path):
    assert master.run("a") != Master(engine, tmp_path / "other", "company").run("a")


def test_the_older_id_survives_a_merge(master):
    before = master.run("ab cd")
    assert set(master.run("abcd").values()) == {before["a"]}
    assert master.events() == {("merged", before["c"], before["a"])}
    assert master.changes() == dict.fromkeys("cd", (before["c"], before["a"]))
    assert successors(master.engine, before["c"]) == [before["a"]]
    assert successors(master.engine, "unknown") is None


def test_an_id_outlives_its_founder(master):
    before = master.run("abc")
    assert master.run("bc") == dict.fromkeys("bc", before["a"])
    assert (master.changes(), master.events()) == ({"a": (before["a"], None)}, set())


@pytest.mark.parametrize("edited", ["a", "abc"])
def test_a_founder_edited_into_someone_else_leaves_the_id_behind(master, edited):
    before = master.run("abc")
    after = master.run("a bc", edited)
    assert after["b"] == after["c"] == before["a"] != after["a"]
    assert master.events() == {("created", after["a"], None), ("split", before["a"], after["a"])}


def test_a_founder_that_a_steward_moves_out_leaves_the_id_behind(master):
    before = master.run("abc")
    assert master.run("a bc", moved="a")["b"] == before["a"]
    assert master.run("abc") == before


def test_a_lone_record_that_a_steward_moves_takes_the_other_entitys_id(master):
    before = master.run("a bc")
    assert master.run("abc", moved="a")["a"] == before["b"]
    assert master.run("a bc") == before


def test_the_larger_side_keeps_the_id_when_the_record_between_them_is_deleted(master):
    before = master.run("abcd efg")
    after = master.run("a cd e g")
    assert [after[record] == before[record] for record in "aceg"] == [False, True, True, False]


def test_a_founder_edited_into_a_known_entity_takes_its_id(master):
    before = master.run("ab cd")
    assert master.run("b acd", "a") == before | {"a": before["c"]}


@pytest.mark.parametrize("edited", ["", "a", "bcd"])
def test_unmerge_restores_both_ids(master, edited):
    before = master.run("a bcd")
    master.run("abcd", edited)
    master.run("abcde")
    assert master.run("a bcde", edited) == before | {"e": before["b"]}
    assert master.events() == {("restored", before["b"], before["a"]), ("split", before["a"], before["b"])}


def test_a_merge_that_was_undone_is_forgotten(master):
    before = master.run("a b")
    for clusters in "ab", "a b", "acd b":
        master.run(clusters)
    assert master.run("a b cd", "a")["c"] == before["a"]


@pytest.mark.parametrize("edited", ["", "cd", "abcd"])
def test_crossed_clusters_report_a_merge_and_splits(master, edited):
    before = master.run("ab cd")
    after = master.run("ac bd", edited)
    a, c, new = before["a"], before["c"], after["b"]
    assert after["a"] == a
    assert master.events() == {("merged", c, a), ("created", new, None), ("split", a, new), ("split", c, new)}


def test_a_retired_id_returns_only_to_its_own_records(master):
    before = master.run("ab")
    assert master.run("c")["c"] != before["a"]
    assert ("retired", before["a"], None) in master.events()
    assert successors(master.engine, before["a"]) == []
    assert master.run("b c")["b"] == before["a"]
    assert master.events() == {("restored", before["a"], None)}


def test_an_older_record_that_arrives_late_changes_only_the_cluster_key(master):
    before, key = master.run("bc"), master.engine.scalar("select cluster_key from crosswalk")
    assert master.run("abc") == dict.fromkeys("abc", before["b"])
    assert master.engine.scalar("select cluster_key from crosswalk") != key
    assert master.events() == set()


def test_a_merged_id_follows_its_survivor_after_its_own_records_are_gone(master):
    before = master.run("a b c")
    for clusters in "a bc", "a b", "ab":
        master.run(clusters)
    assert successors(master.engine, before["c"]) == [before["a"]]


def test_the_primary_records_id_survives_a_merge(master):
    before = master.run("ab cd")
    assert set(master.run("abcd", primaries="d").values()) == {before["c"]}
    assert master.run("ab cd") == before


def test_rollback_returns_ids_and_keeps_later_ones_reserved(master):
    before = master.run("ab c d")
    later = master.run("a b cd e")
    assert master.roll_back(1) == before
    assert successors(master.engine, later["b"]) == [before["a"]]
    assert successors(master.engine, later["e"]) == []
    assert master.changes() == {r: (later[r], before.get(r)) for r in "bde"}
    assert master.run("ab c d") == before
    assert master.events() == set()
    assert master.run("ab c d f")["f"] not in later.values()


def random_step(rng, people):
    """Change who each record is, or whether it exists, and say which changes were edits."""
    for record in rng.sample("abcdefgh", rng.randint(0, 3)):
        people[record] = rng.choice([None, 1, 2, 3, 4])
    if rng.random() < 0.2:
        old, new = rng.sample([1, 2, 3, 4], 2)
        people.update({record: new for record, person in people.items() if person == old})
    clusters = ["".join(record for record, who in people.items() if who == person) for person in (1, 2, 3, 4)]
    return list(filter(None, clusters)), rng.sample("abcdefgh", rng.randint(0, 5)), rng.sample("abcdefgh", 1)


def test_ids_follow_the_plain_model_over_random_histories(master):
    rng = random.Random(4)
    people = {f"world{n}": {} for n in range(400)}
    models = {world: IdentityModel() for world in people}
    names = {}
    for _ in range(12):
        worlds = {world: random_step(rng, people[world]) for world in people}
        actual = master.run_worlds(worlds)
        for world, model in models.items():
            expected = model.run(*worlds[world])
            assert {r: names.setdefault((world, key), actual[world][r]) for r, key in expected.items()} == actual[world]
        registry = {row["entity_id"]: row for row in master.engine.rows("select * from id_registry")}
        assert sorted(names.values()) == sorted(registry)
        for (world, key), entity_id in names.items():
            end = registry[registry[entity_id]["successor"] or entity_id]
            live = [end["entity_id"]] if end["status"] == "live" else []
            assert live == [names[world, successor] for successor in models[world].leads_to(key)]

    assert master.run_worlds({world: (clusters, "", primaries) for world, (clusters, _, primaries) in worlds.items()})
    assert (master.changes(), master.events()) == ({}, set())


def test_setting_settled_ids_aside_changes_no_stored_row(engine, tmp_path, monkeypatch):
    rng = random.Random(11)
    people = {f"world{n}": {} for n in range(200)}
    quick, thorough = Master(engine, tmp_path / "quick"), Master(engine, tmp_path / "thorough")
    settled = 0

    def stored():
        return {table: sorted(engine.rows(f"select * from {table}"), key=repr) for table in STORED}

    for _ in range(8):
        steps = {world: random_step(rng, people[world]) for world in people}
        worlds = {world: (clusters, edited[:1], primaries) for world, (clusters, edited, primaries) in steps.items()}
        moved = rng.choice("abcdefgh")
        quick.run_worlds(worlds, moved)
        settled, expected = settled + engine.count("id_settled"), stored()
        with monkeypatch.context() as patch:
            patch.setattr("mdm_platform.stages.identity.assignment.set_aside", settle_nothing)
            thorough.run_worlds(worlds, moved)
        assert stored() == expected
    assert settled > 500
