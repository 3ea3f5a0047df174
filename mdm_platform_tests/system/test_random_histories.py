"""Random histories of loads, and of everything else that happens to a project, through the whole pipeline."""

import random
from collections import defaultdict

import pytest

from mdm_platform_tests.support.comparing import comparable
from mdm_platform_tests.support.identity_model import IdentityModel
from mdm_platform_tests.support.lifetimes import EVENTS, Lifetime
from mdm_platform_tests.support.living import SCORED, SETTINGS, Living, person

TABLES = ("standardized", "pairs", "crosswalk", "golden", "lineage", "changes", "id_events")
COMPARED = ("name__clean", "email__clean", "phone__clean", "city__clean")


def someone(rng, key):
    """Two keys in three keep their phone, so that another person under them is an edit and not a reused key."""
    row = person(rng.randrange(25), key)
    row |= rng.choice([{}, {}, {"phone": ""}, {"city": "Tulare"}, {"name": row["name"][:-1]}])
    return row | ({"phone": person(100 + key)["phone"]} if key % 3 else {})


def random_loads(rng, steps):
    """Each step's loads as (source, day, rows). Days are out of order, so some loads are late."""
    days = list(range(1, steps + 1))
    days[1], days[3] = days[3], days[1]
    extract = {key: someone(rng, key) for key in range(30)}
    for day in days:
        for key in rng.sample(range(45), 12):
            extract[key] = rng.choice([None, someone(rng, key), someone(rng, key)])
        feed = [someone(rng, key) | {"gone": rng.choice("0001")} for key in rng.sample(range(20), 10)]
        yield [("crm", day, list(filter(None, extract.values()))), ("shop", day, feed)]


def live_emails(loads):
    """What the loads say when they are read in the order of their days."""
    live = {"crm": {}, "shop": {}}
    for source, _, rows in sorted(loads, key=lambda load: load[1]):
        sent = {row["id"]: None if row.get("gone") == "1" else row["email"] for row in rows}
        live[source] = sent if source == "crm" else live[source] | sent
    return {f"{source}:{key}": email for source, rows in live.items() for key, email in rows.items() if email}


def present_holders(living):
    rows = living.table("holders")
    return {f"{row['source']}:{row['source_id']}": row["holder"] for row in rows if row["last_load"] is None}


@pytest.mark.parametrize(("seed", "settings"), [(1, SCORED), (2, SETTINGS)], ids=["scored", "exact"])
def test_incremental_equals_full_in_any_order_and_ids_follow_the_model(tmp_path, seed, settings):
    rng = random.Random(seed)
    incremental, full = Living(tmp_path / "incremental", settings), Living(tmp_path / "full", settings)
    model, sent, before, names = IdentityModel(), [], {}, {}
    for loads in random_loads(rng, 6):
        sent += loads
        for source, day, rows in loads:
            incremental.load(source, rows, day)
        for source, day, rows in reversed(loads):
            full.load(source, rng.sample(rows, len(rows)), day)
        incremental.run(accept=True)
        full.run(accept=True, full=True)
        for table in TABLES:
            assert comparable(incremental, "contact", table) == comparable(full, "contact", table), table

        records = {f"{row['source']}:{row['source_id']}": row for row in incremental.table("standardized")}
        assert {record: row["email"] for record, row in records.items()} == live_emails(sent)
        # A key that has gone to another person names a new record.
        holders = present_holders(incremental)
        records, ids = (
            {f"{record} {holders.get(record, 0)}": value for record, value in known.items()}
            for known in (records, incremental.ids())
        )
        clusters = defaultdict(tuple)
        for record, entity_id in ids.items():
            clusters[entity_id] += (record,)
        values = {r: [(before[r][c], records[r][c]) for c in COMPARED] for r in records.keys() & before.keys()}
        edited = {r: sum(old != new for old, new in pairs) for r, pairs in values.items()}
        rewritten = [r for r, pairs in values.items() if sum(-1 if a == b else 1 for a, b in pairs if a and b) > 0]
        before = records
        ages = {record: row["_rid"] for record, row in records.items()}
        expected = model.run(list(clusters.values()), edited, age=ages.get, rewritten=rewritten)
        assert {record: names.setdefault(key, ids[record]) for record, key in expected.items()} == ids
    assert len(set(names.values())) == len(names)
    assert {"merged", "split"} <= {row["event"] for row in incremental.table("id_events")}


@pytest.mark.parametrize("seed", [1, 2])
def test_ids_decisions_and_erasures_outlast_renames_copies_reused_keys_rollbacks_and_holds(tmp_path, seed):
    rng = random.Random(seed)
    lifetime = Lifetime(tmp_path, rng)
    for event in [*rng.sample(EVENTS, len(EVENTS)), *rng.sample(EVENTS, 5)]:
        print(event)
        getattr(lifetime, event)()
        lifetime.check()
