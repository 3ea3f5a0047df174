import random

import pytest

from mdm_platform.errors import InputError
from mdm_platform_tests.support.feeds import OneSource, day

HEADER = "id,name,city\n"


def test_a_source_with_no_load_has_no_records(source):
    assert source().stage() == []


def test_keys_are_text(source):
    crm = source()
    crm.load(HEADER + "007,Bond,NA\n7,Null,\n12345678901234567890,Long,\n")
    assert crm.values() == {"007": "Bond", "7": "Null", "12345678901234567890": "Long"}
    assert crm.values("city")["007"] == "NA"


def test_a_full_extract_deletes_what_it_lacks(source):
    crm = source(mode="full")
    crm.load(HEADER + "1,Ann,Oslo\n2,Bob,Rome\n", 1)
    crm.load(HEADER + "2,Bobby,Rome\n", 2)
    assert crm.values() == {"2": "Bobby"}


def test_a_change_feed_upserts_and_deletes_by_its_flag(source):
    crm = source(deleted="gone")
    crm.load("id,name,city,gone\n1,Ann,Oslo,\n2,Bob,Rome,false\n3,Cy,Bern,0\n4,Di,Riga,\n", 1)
    crm.load("id,name,city,gone\n1,,,TRUE\n2,Bobby,Rome,n\n3,Cyd,Bern,perhaps\n4,,,2024-01-02 10:00\n", 2)
    assert crm.values() == {"2": "Bobby", "3": "Cy"}
    assert crm.rejects() == {4: "its delete flag (gone) is neither true nor false"}


def test_in_a_replica_the_highest_version_wins_over_a_later_load(source):
    crm = source(mode="replica", version="v")
    crm.load("id,name,city,v\n1,Ten,,10\n1,Nine,,9\n", 1)
    crm.load("id,name,city,v\n1,Two,,2\n", 2)
    assert crm.values() == {"1": "Ten"}


def test_the_current_content_again_changes_nothing(source):
    crm = source(mode="full")
    first = crm.load(HEADER + "1,Ann,Oslo\n2,Bob,Rome\n", 1)
    crm.load(HEADER + "1,Ann,Oslo\n2,Bob,Rome\n", 2)
    crm.load("City;ID;Name\nRome;2;Bob\nOslo;1;Ann\n", 3)
    assert crm.in_force() == [first.id]


def test_going_back_to_earlier_content_is_a_new_load(source):
    crm = source(mode="full")
    for on, name in enumerate(["Ann", "Anna", "Ann"], start=1):
        crm.load(f"{HEADER}1,{name},Oslo\n", on)
    assert len(crm.in_force()) == 3
    assert crm.values() == {"1": "Ann"}


def test_a_late_load_does_not_overwrite_content_that_came_again_after_it(source):
    crm = source(mode="full")
    for on, name in [(1, "Ann"), (3, "Ann"), (2, "Anna")]:
        crm.load(f"{HEADER}1,{name},Oslo\n", on)
    assert crm.values() == {"1": "Ann"}


def test_a_record_is_as_old_as_its_first_load_and_as_new_as_its_last_change(source):
    crm = source(mode="full")
    crm.load(HEADER + "b,Bob,Rome\nc,Cy,Bern\nd,Di,Riga\n", 1)
    crm.load(HEADER + "a,Ann,Oslo\nb,Bob,Rome\nc,Cyd,Bern\nd,Di,Riga\n", 2)
    ages = [(row["source_id"], row["_created_at"].day, row["_updated_at"].day) for row in crm.stage()]
    assert ages == [("b", 1, 1), ("c", 1, 2), ("d", 1, 1), ("a", 2, 2)]


def test_a_field_mapped_later_needs_no_reload(source):
    crm = source()
    crm.load("id,name,city,Mail Address\n1,Ann,Oslo,ann@example.org\n")
    crm.configure(columns={"email": "mail_address"})
    assert crm.values("email") == {"1": "ann@example.org"}
    crm.configure(columns={"email": "mail"})
    with pytest.raises(InputError, match="no column 'mail'"):
        crm.stage()


def test_older_loads_keep_a_renamed_column(source):
    crm = source()
    crm.load(HEADER + "1,Ann,Oslo\n", 1)
    crm.configure(key="no", columns={"city": "town"}, renamed={"town": "city", "no": "id"})
    crm.load("no,town\n2,Rome\n", 2)
    assert crm.values("city") == {"1": "Oslo", "2": "Rome"}


def test_loads_under_two_keys_are_not_mixed(source):
    crm = source()
    crm.load(HEADER + "1,Ann,Oslo\n", 1)
    crm.configure(key="name")
    with pytest.raises(InputError, match="another key"):
        crm.stage()
    crm.load(HEADER + "1,Ann,Oslo\n", 2, complete=True)
    assert crm.values("city") == {"Ann": "Oslo"}


def random_history(rng):
    """Loads in time order, as (day, complete, rows); a row is (name, version, deleted) or None if malformed."""
    loads, rows = [], {}
    for on in range(1, 7):
        rows = {key: row for key, row in rows.items() if row}
        for key in rng.sample("abcdefgh", rng.choice([0, 1, 2, 8])):
            rows[key] = (rng.choice("XY"), rng.randint(8, 11), rng.random() < 0.15) if rng.random() < 0.8 else None
            if rng.random() < 0.25:
                del rows[key]
        loads.append((on, rng.random() < 0.5, dict(rows)))
    return loads


def applied(loads, replica):
    """Each live key's name, first day, and the day from which it has had these values."""
    live, first, last, since = {}, {}, {}, {}
    for on, complete, rows in loads:
        earlier = live
        if complete:
            live = {key: row for key, row in live.items() if key in rows and not rows[key]}
        for key, row in ((key, row) for key, row in rows.items() if row):
            first.setdefault(key, on)
            if last.get(key) != row:
                last[key], since[key, row] = row, on
            if complete or not replica or key not in earlier or row[1] >= earlier[key][1]:
                live[key] = row
    return {key: (key + row[0], day(first[key]), day(since[key, row])) for key, row in live.items() if not row[2]}


@pytest.mark.parametrize("seed", range(10))
def test_loads_apply_in_time_order_whatever_order_they_and_their_rows_arrive_in(engine, tmp_path, seed):
    rng = random.Random(seed)
    replica, history = seed % 2, random_history(rng)
    crm = OneSource(tmp_path / "project", engine, mode="replica" if replica else "changes", version="v", deleted="gone")
    for on, complete, rows in sorted(history, key=lambda load: load[0] + rng.uniform(0, seed)):
        lines = [f"{key},{key}{row[0]},,{row[1]},{row[2]}\n" if row else f"{key},?\n" for key, row in rows.items()]
        crm.load("id,name,city,v,gone\n" + "".join(rng.sample(lines, len(lines))), on, complete=complete)
    staged = {row["source_id"]: (row["name"], row["_created_at"], row["_updated_at"]) for row in crm.stage()}
    assert staged == applied(history, replica)
