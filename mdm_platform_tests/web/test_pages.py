import html
import re

import pytest

from mdm_platform.config.entities import EntityType
from mdm_platform.errors import RunHeldError
from mdm_platform.web.pages.differences import mark
from mdm_platform.web.pages.editing import name_in_step
from mdm_platform.web.pages.sentences import weighed
from mdm_platform_tests.support import format_1
from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import MARKUP, person, source_rows

ODD = "crm:odd/1 ?#"
PAGES = ["/", "/search", "/review", "/pending", "/hierarchy", "/decisions", "/audit", "/runs", "/docs"]


@pytest.mark.parametrize("path", PAGES)
def test_a_page_loads_only_this_servers_files_and_has_nothing_inline(reader, path):
    page = reader.get(path)
    assert page.status_code == 200
    assert not re.search(r"https?://|<style| style=|<script(?![^>]* src=)| on\w+=", page.text)
    assert all(reader.get(asset).is_success for asset in re.findall(r'"(/static/[^"]+)"', page.text))


def test_markup_is_escaped_wherever_a_value_is_shown(client, ids):
    client.post("/api/v1/decisions", json={"kind": "override", "entity": ODD, "field": "email", "value": MARKUP})
    for page in (
        client.get("/records", params={"name": ODD}),
        client.get("/search", params={"q": ODD}),
        client.get("/search", params={"q": MARKUP}),
        client.get("/decisions"),
        client.get(f"/reconcile/preview/{ids[ODD]}"),
        client.get("/compare", params={"left": ODD, "right": ids["crm:0-a"]}),
    ):
        assert MARKUP in html.unescape(re.sub("</?mark>", "", page.text))
        assert "<b>" not in page.text
        assert "<img src=x" not in page.text


def test_the_entity_page_shows_origins_duplicates_and_colleagues(reader, ids):
    page = reader.get(f"/entities/{ids['crm:29-a']}").text
    assert "no record disagrees" in page
    assert f"/entities/{ids['shop:29-twin']}" in page
    assert person(5)["Name"] in page.partition(f"Others at {person(29)['Company']}")[2]
    assert person(6)["Name"] not in page


def test_an_assigned_record_leaves_the_pending_page_at_once(client):
    assert "leads:known" in client.get("/pending").text
    client.post("/api/v1/decisions", json={"kind": "move", "record": "leads:known", "to": "crm:21-a"})
    assert "leads:known" not in client.get("/pending").text


@pytest.mark.parametrize(
    ("left", "right", "marked"),
    [
        ("Katherine Moss", "Catherine Moss", ["K", "C"]),
        ("MOSS, Kate", "Kate Moss", []),
        ("12 Elm Street", "", []),
        ("Springfield", "Portland", ["Springfield", "Portland"]),
    ],
)
def test_only_real_differences_are_marked(left, right, marked):
    sides = mark(left, right)
    assert [piece for side in sides for piece, differs in side if differs] == marked
    assert ["".join(piece for piece, _ in side) for side in sides] == [left, right]


@pytest.mark.parametrize(
    ("before", "typed", "follows"),
    [
        (("Ann", "Berg", "Dr. Ann M. Berg"), {"family": "O'Neil"}, {"full": "Dr. Ann M. O'Neil"}),
        (("Ann", "Berg", "BERG, ANN"), {"given": "Anna"}, {"full": "BERG, Anna"}),
        (("Ann", "Berg", ""), {"given": "Anna"}, {"full": "Anna Berg"}),
        (("Ann", "Berg", "Ann Berg"), {"full": "Ruiz, María José"}, {"given": "María José", "family": "Ruiz"}),
        (("Ann", "Berg", "Ann Berg"), {"full": ""}, {}),
        (("Ann", "Berg", "Ann Berg"), {"full": "Eva Lund", "given": "Evy"}, {}),
    ],
)
def test_a_names_other_parts_follow_the_one_that_is_typed(before, typed, follows):
    fields = {"given": "given_name", "family": "family_name", "full": "person_name"}
    sources = {"crm": {"path": "crm.csv", "columns": {field: field for field in fields}}}
    entity = EntityType.model_validate({"kind": "person", "fields": fields, "sources": sources})
    before = dict(zip(fields, before, strict=True))
    assert name_in_step(entity, before | typed, before) == follows


def test_evidence_is_told_weightiest_first_and_without_trifles():
    pieces = [
        ("Given name", "nickname", 3),
        ("Area", "same city", 0.4),
        ("Email", "same", 18),
        ("Phone", "different", -2),
    ]
    assert weighed(pieces) == (
        "The same email and the given name (nickname) speak for a match, and a different phone against."
    )


def test_the_api_previews_a_decision_and_records_nothing(client):
    body = {"kind": "move", "record": "shop:3-a", "to": "new"}
    after = client.post("/api/v1/decisions/preview", json=body).json()["after"]
    assert sorted(len(entity["records"]) for entity in after) == [1, 3]
    assert client.get("/api/v1/decisions").json()["decisions"] == []


def test_all_pending_records_are_admitted_at_once_but_only_those_of_the_snapshot_seen(client):
    path = "/api/v1/decisions/admissions"
    assert client.post(path, json={"type": "person", "snapshot": 7}).status_code == 409
    admitted = client.post(path, json={"type": "person", "snapshot": 1}).json()["decisions"]
    assert sorted(decision["records"] for decision in admitted) == [["leads:double"], ["leads:known"]]
    assert client.get("/api/v1/status").json()["pending_records"] == 0


def test_an_acceptance_is_refused_unless_it_is_of_the_plan_that_is_held(project, client):
    def hold(kept):
        project.write("shop", source_rows()["shop"][:kept])
        with pytest.raises(RunHeldError):
            project.run()

    hold(20)
    seen = client.get("/api/v1/held").json()
    assert [(load["source"], load["rows"]) for load in seen["discards"]] == [("shop", 20)]
    hold(4)
    for body in ({"action": "accept"}, {"action": "accept", "plan": seen["plan"]}, {"action": "discard"}):
        assert client.post("/api/v1/runs", json=body).status_code == 409


def test_every_page_opens_on_a_project_of_the_first_release_before_its_first_run(tmp_path):
    client = client_for(format_1.unpack(tmp_path))
    for path in [*PAGES, "/records?name=crm:2", "/compare?left=crm:3&right=crm:twin"]:
        assert client.get(path).status_code == 200, path
    assert "Accept and publish" in client.get("/runs").text
    outcome = client.post("/outcome", json={"kind": "match", "left": "crm:1", "right": "crm:2"})
    assert "until a run has renewed" in outcome.text
