"""Users name folders, sources and fields as they like, also after the words in our own SQL."""

import json

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.indexed import Indexed, found
from mdm_platform_tests.support.living import files_holding, people, person

COPY, QUOTED = "crm (1)", "O'Brien {x}"
FIELDS = {"name": "person_name", "email": "email", "value": "category", "2nd": "category", "名前": "category"}
WORDS = ["select", "member", "place", "field", "rule", "records", "golden", "left_source", "left_id", "x_rid"]


def settings():
    fields = FIELDS | dict.fromkeys(WORDS, "passthrough")
    source = {"key": "id", "mode": "full", "columns": {field: field for field in fields}}
    sources = {COPY: source, QUOTED: source | {"references": {"id": COPY}}}
    return json.dumps({"entities": {"contact": {"kind": "person", "fields": fields, "sources": sources}}})


def filled(rows):
    return [dict.fromkeys([*FIELDS, *WORDS], f"cell-{row['id']}-") | row for row in rows]


def test_awkward_names_last_through_runs_decisions_matching_and_erasure(tmp_path):
    project = Indexed(tmp_path / "it's [a] folder", settings())

    def command(*arguments):
        result = mdm(*arguments, "--project", project.folder)
        assert result.code == 0, result.err
        return result.out

    project.run(**{COPY: filled(people(12)), QUOTED: filled(people(4))})
    command("decide", "override", f"{COPY}:1", "value", "by hand")
    project.run(**{COPY: filled(people(13))})
    (golden,) = (row for row in project.table("golden") if row["source_ids"] == [f"{QUOTED}:1", f"{COPY}:1"])
    assert (golden["value"], {golden[word] for word in WORDS}) == ("by hand", {"cell-1-"})
    assert "are one entity" in command("explain", f"{COPY}:3", f"{QUOTED}:3")
    assert found(project.open().match(QUOTED, {"email": person(7)["email"]}))[0] == f"{COPY}:7"

    assert files_holding(project.store.root, ["cell-3-"])
    command("erase", f"{COPY}:3", "--yes")
    assert files_holding(project.store.root, ["cell-3-"]) == {}
