from itertools import combinations

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.stewarded import Stewarded, create, person, records_of, source_rows, write_source

#: Twenty pairs, each inside another four-record cluster, in every position that a pair can have.
PAIRS = [list(combinations(sorted(records_of(number)), 2))[number % 6] for number in range(20)]


@pytest.fixture(scope="module")
def resolved(tmp_path_factory):
    return Stewarded(create(tmp_path_factory.mktemp("people"))).run()


@pytest.fixture
def project(resolved, tmp_path):
    return resolved.copy(tmp_path / "project")


def decide_pairs(project, pairs, decision):
    lines = [",".join([*left.split(":"), *right.split(":"), decision]) for left, right in pairs]
    path = project.folder / "answers.csv"
    path.write_text("\n".join(["left_source,left_id,right_source,right_id,decision", *lines]))
    project.decide("--file", path)


def test_twenty_no_matches_hold_and_reversing_them_restores_the_ids(project):
    original, members = project.ids(), project.members()
    assert all(members[original[left]] == records_of(number) for number, (left, _) in enumerate(PAIRS))

    decide_pairs(project, PAIRS, "no-match")
    ids = project.run().ids()
    assert all(ids[left] != ids[right] for left, right in PAIRS)

    write_source(project.folder, "shop", [*reversed(source_rows()["shop"]), {"id": "late", **person(60)}])
    assert mdm("train", "--project", project.folder).code == 0
    ids = project.run(full=True).ids()
    assert all(ids[left] != ids[right] for left, right in PAIRS)

    project.decide("undo", "1-10")
    decide_pairs(project, PAIRS[10:], "match")
    ids = project.run().ids()
    assert {record: ids[record] for record in original} == original


def test_merges_moves_and_assignments_take_effect_and_undoing_them_restores_everything(project):
    original = project.ids()
    project.decide("match", "crm:0-b", "shop:1-a", "--primary", "shop:1-a")
    project.decide("match", "shop:29-twin", "crm:29-a")
    project.decide("move", "crm:2-a", "new")
    project.decide("move", "crm:3-a", original["crm:4-a"])
    project.decide("move", "leads:known", "crm:21-a")
    project.decide("move", "leads:double", "new")
    ids, members = project.run().ids(), project.members()

    assert members[original["shop:1-a"]] == records_of(0) | records_of(1)
    assert project.golden("crm:0-a")["name"] == person(1)["Name"]
    assert members[ids["crm:29-a"]] == records_of(29) | {"shop:29-twin"}
    assert members[ids["crm:2-a"]] == {"crm:2-a"}
    assert members[original["crm:2-a"]] == records_of(2) - {"crm:2-a"}
    assert members[original["crm:3-a"]] == records_of(3) - {"crm:3-a"}
    assert members[original["crm:4-a"]] == records_of(4) | {"crm:3-a"}
    assert members[original["crm:21-a"]] == records_of(21) | {"leads:known"}
    assert members[ids["leads:double"]] == {"leads:double"}

    project.decide("undo", "1-6")
    assert project.run().ids() == original


def test_an_override_lasts_for_good_or_until_the_sources_change_the_value(project):
    project.decide("override", "crm:5-a", "email", "kept@example.org")
    project.decide("override", project.ids()["crm:6-a"], "email", "first@example.org", "--until-changed")
    project.decide("override", "crm:7-a", "phone", "")
    project.run().decide("override", "crm:6-a", "email", "second@example.org", "--until-changed")
    assert project.run().golden("crm:6-a")["email"] == "second@example.org"

    for source in ("crm", "shop"):
        rows = [row for row in source_rows()[source] if row["id"] != "5-a"]
        moved = [
            row | {"Email": f"{row['id'][0]}@new.example.org"} if row["id"][:2] in ("5-", "6-") else row for row in rows
        ]
        write_source(project.folder, source, moved)
    project.run()
    assert project.golden("crm:5-b")["email"] == "kept@example.org"
    assert project.golden("crm:6-a")["email"] == "6@new.example.org"
    assert project.golden("crm:7-a")["phone"] == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["match", "crm:0-a", "crm:nobody"], "crm:nobody is not in the current snapshot"),
        (["match", "crm:0-a", "crn:0-b"], "crm"),
        (["no-match", "crm:0-a", "crm:0-a"], "named twice"),
        (["match", "crm:0-a", "leads:known"], "is pending"),
        (["match", "crm:0-a", "crm:1-a", "--primary", "crm:2-a"], "must be crm:0-a or crm:1-a"),
        (["match", "crm:0-a"], "match A:1 B:2"),
        (["move", "crm:0-a", "no-such-id"], "No entity has that ID"),
        (["override", "crm:0-a", "emial", "x"], "email"),
        (["undo", "1-99999999"], "no decision"),
        (["--file", "missing.csv"], "missing.csv"),
    ],
)
def test_a_faulty_decision_is_refused_with_its_cause(resolved, words, message):
    result = mdm("decide", *words, "--project", resolved.folder)
    assert (result.code, message in result.err) == (2, True), result.err


def test_one_unknown_record_in_a_file_records_nothing(project):
    path = project.folder / "answers.csv"
    header = "left_source,left_id,right_source,right_id,decision\n"
    path.write_text(f"{header}crm,0-a,crm,1-a,match\ncrm,0-a,crm,2-a,\ncrm,0-a,crm,nobody,match\n")
    result = mdm("decide", "--file", path, "--project", project.folder)
    assert (result.code, "answers.csv line 4" in result.err) == (2, True)
    assert project.decide("log").out == ""


def test_the_log_says_who_decided_why_and_what_became_of_it(project):
    project.decide("match", "crm:0-a", "crm:1-a")
    project.decide("no-match", "crm:1-a", "crm:0-a", "--who", "audit", "--reason", "two tax numbers")
    replaced, pending = project.decide("log").out.splitlines()
    assert "replaced" in replaced
    assert "pending   audit: crm:1-a and crm:0-a are not the same (two tax numbers)" in pending


def test_assignments_under_the_model_bridge_no_look_alikes(project):
    mixed = {**person(10), "Phone": person(11)["Phone"], "Email": person(11)["Email"]}
    twins = [{"id": f"twin-{number}", **person(70)} for number in "12"]
    write_source(project.folder, "leads", [{"id": "mixed", **mixed}, {"id": "known", **person(21)}, *twins])
    original = project.run().ids()
    project.decide("move", "leads:mixed", "crm:11-a")
    project.decide("move", "leads:known", "crm:20-a")
    project.decide("move", "leads:twin-1", "new")
    project.decide("move", "leads:twin-2", "new")
    ids = project.run().ids()
    assert {record: ids[record] for record in original} == original
    assert (ids["leads:mixed"], ids["leads:known"]) == (original["crm:11-a"], original["crm:20-a"])
    assert ids["leads:twin-1"] != ids["leads:twin-2"]


def test_all_waiting_records_are_admitted_at_once(project):
    assert "Recorded decisions 1-2" in project.decide("admit", "all").err
    assert "No record is waiting" in project.decide("admit", "all").err
    ids = project.run().ids()
    assert (ids["leads:known"], ids["leads:double"]) == (ids["crm:21-a"], ids["crm:22-a"])
