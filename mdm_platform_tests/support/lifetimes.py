"""A project to which ordinary life happens at random, beside a plain model of what it must then hold."""

import csv
import shutil
from datetime import date, timedelta

import pytest

from mdm_platform.errors import RunHeldError
from mdm_platform.store.verification import find_damage
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import COLUMNS, Living, files_holding, person

SOURCES = ("crm", "shop")
EVENTS = ("change", "reuse_a_key", "rename", "copy", "override", "erase", "roll_back", "hold")


class Lifetime:
    """A record is (a source's first name, a key), and a person is a number. Equal emails, and nothing else, match."""

    def __init__(self, folder, rng):
        self.rng, self.day, self.copies = rng, date(2024, 1, 1), 0
        self.names = {first: [first] for first in ("contact", "city", *SOURCES)}
        self.living = Living(folder / "0", self._settings())
        #: Who each record is, as the sources have it. They know nothing of erasures.
        self.sent = {(source, str(key)): key for source in SOURCES for key in range(8)}
        self.numbers = iter(range(100, 1000))
        self.erased, self.blocked, self.overridden = set(), set(), {}
        self.owners, self.sent_by_snapshot, self.mirror, self.mirrored = {}, {}, {}, 0
        self.ids = {}
        self._deliver()
        self.living.run()
        self.check()

    @property
    def expected(self):
        return {r: who for r, who in self.sent.items() if who not in self.erased and r not in self.blocked}

    def change(self):
        del self.sent[self.rng.choice(sorted(self.expected))]
        for who in (self.rng.choice(sorted(self.expected.values())), next(self.numbers)):
            self.sent[self.rng.choice(SOURCES), str(next(self.numbers))] = who
        self._deliver()
        self.living.run()

    def reuse_a_key(self):
        self.sent[self.rng.choice(sorted(self.expected))] = next(self.numbers)
        self._deliver()
        self.living.run()

    def rename(self):
        for first in self.rng.sample(sorted(self.names), 2):
            self.names[first].append(f"{self.rng.choice('az')}{next(self.numbers)}")
        self.living.configure(self._settings())
        assert self.living.run().published

    def copy(self):
        """As `cp -r` does, with new times on all files."""
        self.copies += 1
        folder = self.living.folder.with_name(str(self.copies))
        shutil.copytree(self.living.folder, folder, copy_function=shutil.copyfile)
        shutil.rmtree(self.living.folder)
        self.living = Living(folder, self._settings())
        loads = self.living.store.loads.all()
        self.living.run()
        assert len(self.living.store.loads.all()) == len(loads)

    def override(self):
        record, who = self.rng.choice(sorted(self.expected.items()))
        self._command("decide", "override", self._named(record), self.names["city"][-1], f"Town {who}")
        self.overridden[who] = record
        self.living.run()

    def erase(self):
        record, who = self.rng.choice(sorted(self.expected.items()))
        self._command("erase", self._named(record), "--yes")
        self.blocked |= {key for key, holder in self.sent.items() if holder == who}
        self.erased.add(who)

    def roll_back(self):
        """To a snapshot in which each erased key was already its last holder's."""
        earlier = [
            number
            for number, sent in self.sent_by_snapshot.items()
            if all(sent.get(record, -1) in (-1, *self.erased) for record in self.blocked)
        ][:-1]
        if earlier:
            number = self.rng.choice(earlier[-3:])
            self._command("rollback", number)
            self.sent, self.ids = dict(self.sent_by_snapshot[number]), {}
            self.living.run()

    def hold(self):
        """A truncated extract comes with a good one of the other source."""
        bad, good = self.rng.sample(SOURCES, 2)
        self.sent[good, str(next(self.numbers))] = next(self.numbers)
        self._deliver(truncated=bad)
        before = self.living.store.snapshots.get().number
        with pytest.raises(RunHeldError):
            self.living.run()
        assert self.living.store.snapshots.get().number == before
        if self.rng.random() < 0.5:
            self._command("rollback", "--held")
        else:
            self._deliver()
        self.living.run()

    def check(self):
        store, entity = self.living.store, self.names["contact"][-1]
        first_names = {names[-1]: first for first, names in self.names.items()}
        crosswalk = {
            (first_names[row["source"]], row["source_id"]): row["entity_id"]
            for row in self.living.table("crosswalk", entity=entity)
        }
        assert crosswalk.keys() == self.expected.keys()
        ids = {who: crosswalk[record] for record, who in self.expected.items()}
        assert crosswalk == {record: ids[who] for record, who in self.expected.items()}
        assert all(self.owners.setdefault(entity_id, who) == who for who, entity_id in ids.items()), "An ID moved."
        assert all(ids[who] == self.ids[who] for who in ids.keys() & self.ids.keys()), "Someone's ID changed."
        self.ids = ids

        towns = {row["entity_id"]: row[self.names["city"][-1]] for row in self.living.table("golden", entity=entity)}
        for who, entity_id in ids.items():
            is_set = self.expected.get(self.overridden.get(who)) == who
            assert towns[entity_id] in (f"Town {who}", *[person(who)["city"]] * (not is_set))

        self._follow_changes(entity, first_names)
        assert self.mirror == crosswalk
        traces = [person(who)[field] for who in self.erased for field in ("name", "email")]
        assert not traces or files_holding(store.root, traces) == {}
        assert find_damage(store) == {}
        self.sent_by_snapshot[store.snapshots.get().number] = dict(self.sent)

    def _follow_changes(self, entity, first_names):
        """As a consumer that keeps its own copy of the crosswalk."""
        for number in range(self.mirrored + 1, self.living.store.snapshots.get().number + 1):
            for row in self.living.table("changes", number, entity):
                if row["source"] is None:
                    self.mirror = {r: held for r, held in self.mirror.items() if held != row["old_entity_id"]}
                elif row["new_entity_id"]:
                    self.mirror[first_names[row["source"]], row["source_id"]] = row["new_entity_id"]
                else:
                    del self.mirror[first_names[row["source"]], row["source_id"]]
            self.mirrored = number

    def _deliver(self, truncated=None):
        self.day += timedelta(days=1)
        for source in SOURCES:
            records = self.expected if source == truncated else self.sent
            rows = [person(who, key) for (name, key), who in records.items() if name == source]
            (self.living.folder / source).mkdir(exist_ok=True)
            with (self.living.folder / source / f"{self.day}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, COLUMNS)
                writer.writeheader()
                writer.writerows(rows[:1] if source == truncated else rows)

    def _settings(self):
        def declared(first):
            *earlier, name = self.names[first]
            return f"{name}: {{" + (f"renamed_from: {earlier[-1]}, " if earlier else "")

        columns = f"{{name: name, email: email, phone: phone, {self.names['city'][-1]}: city}}"
        sources = [f"{declared(first)}path: {first}, key: id, mode: full, columns: {columns}}}" for first in SOURCES]
        return f"""
region: US
entities:
  {declared("contact")}kind: person, matching: {{method: exact, always_link: [email]}},
    fields: {{name: person_name, email: email, phone: phone, {declared("city")}type: city}}}},
    sources: {{{", ".join(sources)}}}}}
"""

    def _named(self, record):
        return f"{self.names[record[0]][-1]}:{record[1]}"

    def _command(self, *words):
        result = mdm(*words, "--project", self.living.folder)
        assert result.code == 0, result.err
