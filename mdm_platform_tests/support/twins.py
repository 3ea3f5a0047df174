"""Two projects live through the same random history. One follows each change, and the other always runs in full."""

import csv
import random
from datetime import datetime, timedelta

from benchmarks.generate import LAYOUTS, generate
from mdm_platform.engines.layers import layers_of
from mdm_platform_tests.support.comparing import differences
from mdm_platform_tests.support.projects import ProjectFolder
from mdm_platform_tests.support.runs import run_project

ENTITY = "thing"
#: A tangled project has merges, parents, references, opt-outs and a rule, which make a record depend on others.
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
            self.send(source, [self._new(source) for _ in range(count)])
        self.run()

    def change(self, source, count):
        sent = {}
        for _ in range(count):
            row = self.rng.choice([self._new, self._new, self._edited, self._edited, self._deleted])(source)
            sent[row["id"]] = row
        self.send(source, list(sent.values()))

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
        if plan := run_project(following.reload().project, accept=True).plan:
            assert plan.entities == run_project(full.reload().project, accept=True, full=True).plan.entities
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
        own = ("seconds", "incremental", "disturbed_records", "outdated", "changed_records", "_read", "_layered_since")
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

    def send(self, source, rows):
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
