"""Two projects live through the same random history. One follows each change, and the other always runs in full."""

import csv
import random
from datetime import datetime, timedelta

import pytest

from benchmarks.generate import LAYOUTS, generate
from mdm_platform.engines.layers import layers_of
from mdm_platform.stages import increments
from mdm_platform.stages.staging import numbering
from mdm_platform.store.verification import find_damage
from mdm_platform_tests.support.comparing import differences
from mdm_platform_tests.support.living import files_holding
from mdm_platform_tests.support.projects import ProjectFolder

ENTITY = "thing"
#: Settings of the change feed, and of matching, that make a record depend on others.
PLAIN, TANGLED = "plain", "tangled"


class Twins:
    """Three sources share one layout: a change feed, full extracts, and a small list without a key."""

    def __init__(self, folder, kind, style, seed, records=500):
        self.rng, self.day, self.is_tangled = random.Random(seed), datetime(2024, 1, 1), style == TANGLED
        generate(folder / "data", 3 * records, seed=seed, kind=kind)
        with (folder / "data" / f"{LAYOUTS[kind].sources[0]}.csv").open(encoding="utf-8") as file:
            self.pool = [{column: row[column] for column in list(row)[1:]} for row in csv.DictReader(file)]
        self.fields = {f"f{place}": column for place, column in enumerate(self.pool[0])}
        self.projects = [ProjectFolder(folder / name).write_settings(self._settings(kind)) for name in ("a", "b")]
        self.keys = iter(range(10**6))
        self.rows = {"feed": {}, "extract": {}, "list": {}}
        for source, count in (("feed", records * 6 // 10), ("extract", records * 3 // 10), ("list", records // 10)):
            self._send(source, [self._new(source) for _ in range(count)])
        self.run()

    def change(self, source, count):
        sent = {}
        for _ in range(count):
            row = self.rng.choice([self._new, self._new, self._edited, self._edited, self._deleted])(source)
            sent[row["id"]] = row
        self._send(source, list(sent.values()))

    def decide(self):
        crosswalk = self.projects[0].stored(ENTITY, "crosswalk")
        pair = self.rng.choice(sorted(self.projects[0].stored(ENTITY, "pairs"), key=lambda row: row["left_id"]))
        left, right = (f"{pair[f'{side}_source']}:{pair[f'{side}_id']}" for side in ("left", "right"))
        stranger = "{source}:{source_id}".format(**self.rng.choice(crosswalk))
        made = len(self.projects[0].store.decisions.all())
        words = self.rng.choice([
            ("no-match", left, right), ("match", left, right), ("match", left, stranger), ("primary", right),
            ("override", left, "f0", "Overridden"), ("undo", self.rng.randint(1, made + 1)),
        ])  # fmt: skip
        assert len({project.mdm("decide", *words).code for project in self.projects}) == 1

    def run(self):
        following, full = self.projects
        before = following.store.snapshots.current()
        following.run(accept=True)
        if following.store.snapshots.get() != before:
            full.run(accept=True, full=True)
        assert differences(following, full, ENTITY) == {}
        ours, theirs = (self._counts(project) for project in self.projects)
        assert ours == theirs

    def followed_the_change(self):
        return all(stage["incremental"] for stage in self._summaries(self.projects[0]).values())

    def layer_counts(self):
        snapshot = self.projects[0].store.snapshots.get()
        return {table: len(layers_of(snapshot.table(ENTITY, table))) for table in snapshot.tables(ENTITY)}

    def _summaries(self, project):
        return project.store.snapshots.get().manifest.summaries[ENTITY]

    def _counts(self, project):
        own = ("seconds", "incremental", "disturbed_records", "outdated", "changed_records", "_read")
        return {
            (stage, key): value
            for stage, summary in self._summaries(project).items()
            for key, value in summary.items()
            if key not in own or (stage, key) == ("identity", "changed_records")
        }

    def _new(self, source):
        """Some come back under a key that was deleted. Many share a day, which crowds the gaps between `_rid`s."""
        gone = [key for key, row in self.rows[source].items() if row["gone"]]
        if gone and self.rng.random() < 0.2:
            return self.rows[source][self.rng.choice(gone)] | {"gone": ""}
        day = self.rng.choice([self.day, self.day, datetime(2023, 12, self.rng.randint(28, 31))])
        own = {"id": f"k{next(self.keys)}", "gone": "", "created": f"{day:%Y-%m-%d}"}
        return self.rng.choice(self.pool) | own | self._pointers()

    def _edited(self, source):
        row, other = self.rng.choice(list(self.rows[source].values())), self.rng.choice(self.pool)
        taken = self.rng.sample(list(other), self.rng.choice([1, 1, 2, len(other)]))
        return row | {column: other[column] for column in taken} | self._pointers()

    def _deleted(self, source):
        return self.rng.choice(list(self.rows[source].values())) | {"gone": "1"}

    def _pointers(self):
        keys = list(self.rows["feed"])
        pointers = {
            column: self.rng.choice(keys) if keys and self.rng.random() < 0.04 else ""
            for column in ("winner", "parent", "same")
        }
        return pointers | {"no_mail": self.rng.choice(["", "", "", "yes", "no"])}

    def _send(self, source, rows):
        self.day += timedelta(days=1)
        self.rows[source] |= {row["id"]: row for row in rows}
        if source != "feed":
            rows = [row for row in self.rows[source].values() if not row["gone"]]
        columns = list(self.fields.values()) if source == "list" else list(rows[0])
        for project in self.projects:
            file = project.write(source, [{column: row[column] for column in columns} for row in rows], columns)
            project.load_as_of(source, file, self.day)

    def _settings(self, kind):
        types = {field: LAYOUTS[kind].columns[column] for field, column in self.fields.items()}
        feed = {"key": "id", "deleted": "gone", "created": "created", "columns": self.fields}
        extract = {"key": "id", "mode": "full", "columns": self.fields}
        matching = {"max_block_size": 4}
        if self.is_tangled:
            types["no_mail"] = "opt_out"
            feed |= {"merged_into": "winner", "parent": "parent", "columns": self.fields | {"no_mail": "no_mail"}}
            extract |= {"references": {"same": "feed"}, "unique": True}
            matching["always_link"] = ["f2"]
        sources = {"feed": feed, "extract": extract, "list": {"mode": "full", "columns": self.fields}}
        entity = {"kind": kind, "fields": types, "matching": matching, "sources": sources}
        return {"region": "US", "entities": {ENTITY: entity}}


@pytest.fixture(autouse=True)
def _small_scale(monkeypatch):
    """A few hundred records then have what millions have: layers, and gaps that fill up."""
    monkeypatch.setattr(increments, "LEAST_ROWS", 1)
    monkeypatch.setattr(numbering, "GAP", 7)


@pytest.mark.parametrize(
    ("kind", "style", "seed"),
    [("person", PLAIN, 1), ("person", TANGLED, 2), ("organization", PLAIN, 3), ("product", PLAIN, 4)],
)
def test_every_table_equals_that_of_a_full_run_after_each_change(tmp_path, kind, style, seed):
    twins, layers = Twins(tmp_path, kind, style, seed), []
    for step in range(9):
        if step % 3 != 2:
            twins.change(twins.rng.choice(["feed", "feed", "extract", "list"]), twins.rng.choice([2, 10, 30]))
        if step % 3:
            twins.decide()
            twins.decide()
        twins.run()
        assert twins.followed_the_change()
        layers.append(twins.layer_counts()["standardized"])
    assert max(layers) > 1, "No table had layers."
    assert layers != sorted(layers), "No layers were merged."


def test_erasure_reaches_hidden_rows_and_leaves_files_shared_whatever_was_pruned(tmp_path):
    twins = Twins(tmp_path, "person", PLAIN, 5)
    row = dict.fromkeys(twins.rows["feed"]["k0"], "") | {"id": "k0", "created": "2023-12-30"}
    versions = [
        row | {"First Name": "Ysolde", "Last Name": "Quenneville", "Email": f"ysolde@{host}.example"}
        for host in ("larkspur", "marigold", "nettle", "oleander")
    ]
    versions.append(versions[-1] | {"id": "other"})
    for version in versions:
        twins._send("feed", [version | {"id": version["id"].replace("k0", "own")}])
        twins.change("extract", 25 if version is versions[0] else 1)
        twins.run()
        if version is versions[0]:
            # This puts her in the base files, where later snapshots hide her.
            for project in twins.projects:
                project.run(full=True)
    following, full = twins.projects
    for project in twins.projects:
        project.store.prune([1, 2, 3])
        project.succeed("erase", "feed:own", "--yes")
    assert files_holding(following.store.root, ["ysolde", "quenneville", "larkspur", "marigold"]) == {}
    assert find_damage(following.store) == {}
    kept = following.store.snapshots.all()
    for snapshot in kept:
        assert differences(following, full, ENTITY, snapshot.number) == {}
    bases = {(snapshot.table(ENTITY, "standardized") / "part-0.parquet").stat().st_ino for snapshot in kept}
    assert len(bases) == 1
    for _ in range(2):
        twins.change("feed", 5)
        twins.run()
    assert twins.followed_the_change()
